%r:3 = "stablehlo.batch_norm_training"(%a0, %a1, %a2) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<3x2x2xf64>, tensor<2xf64>, tensor<2xf64>) -> (tensor<3x2x2xf64>, tensor<2xf64>, tensor<2xf64>)
%s = stablehlo.sine %r#0 : tensor<3x2x2xf64>

%r:3 = "stablehlo.batch_norm_training"(%a0, %a1, %a2) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<3x2x2xf64>, tensor<2xf64>, tensor<2xf64>) -> (tensor<3x2x2xf64>, tensor<2xf64>, tensor<2xf64>)
%s = stablehlo.sine %r#2 : tensor<2xf64>

%r = "stablehlo.batch_norm_inference"(%a0, %a1, %a2, %a3, %a4) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<3x2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2xf64>) -> (tensor<3x2xf64>)
%s = stablehlo.sine %r : tensor<3x2xf64>

%r:3 = "stablehlo.batch_norm_grad"(%a0, %a1, %a2, %a3, %a4) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64} : (tensor<3x2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<3x2xf64>) -> (tensor<3x2xf64>, tensor<2xf64>, tensor<2xf64>)
%s = stablehlo.sine %r#0 : tensor<3x2xf64>

%r = "stablehlo.reduce_window"(%a0, %a1) ({
^bb0(%p: tensor<f64>, %q: tensor<f64>):
  %m = stablehlo.multiply %p, %q : tensor<f64>
  stablehlo.return %m : tensor<f64>
}) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 2, 1>, base_dilations = array<i64: 2, 1>, window_dilations = array<i64: 1, 2>, padding = dense<[[1, 0], [0, 1]]> : tensor<2x2xi64>} : (tensor<3x4xf64>, tensor<f64>) -> (tensor<3x3xf64>)
%s = stablehlo.sine %r : tensor<3x3xf64>

%r:2 = "stablehlo.reduce_window"(%a0, %a1, %a2, %a3) ({
^bb0(%p: tensor<f64>, %q: tensor<f64>, %x: tensor<f64>, %y: tensor<f64>):
  %m = stablehlo.multiply %p, %x : tensor<f64>
  %n = stablehlo.multiply %q, %m : tensor<f64>
  %o = stablehlo.add %n, %y : tensor<f64>
  stablehlo.return %m, %o : tensor<f64>, tensor<f64>
}) {window_dimensions = array<i64: 2>} : (tensor<4xf64>, tensor<4xf64>, tensor<f64>, tensor<f64>) -> (tensor<3xf64>, tensor<3xf64>)
%s = stablehlo.sine %r#1 : tensor<3xf64>

%r:2 = "chlo.scan"(%a0, %a1) ({
^bb0(%p: tensor<2xf64>, %q: tensor<2xf64>):
  %m = stablehlo.multiply %p, %q : tensor<2xf64>
  stablehlo.return %m, %m : tensor<2xf64>, tensor<2xf64>
}) {dimension = 1 : i64, is_reverse = true, operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>} : (tensor<2x3xf64>, tensor<2xf64>) -> (tensor<2x3xf64>, tensor<2xf64>)
%s = stablehlo.sine %r#0 : tensor<2x3xf64>

%r = "tfl.conv_2d"(%a0, %a1, %a2) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 2 : i32, stride_w = 1 : i32} : (tensor<1x3x3x2xf64>, tensor<2x2x2x2xf64>, tensor<2xf64>) -> (tensor<1x2x3x2xf64>)
%s = stablehlo.sine %r : tensor<1x2x3x2xf64>

%r = "tfl.depthwise_conv_2d"(%a0, %a1, %a2) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 2 : i32, stride_w = 1 : i32, depth_multiplier = 2 : i32} : (tensor<1x3x3x2xf64>, tensor<1x2x2x4xf64>, tensor<4xf64>) -> (tensor<1x2x3x4xf64>)
%s = stablehlo.sine %r : tensor<1x2x3x4xf64>

%r = "tfl.max_pool_2d"(%a0) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "RELU6", padding = "SAME", stride_h = 1 : i32, stride_w = 2 : i32} : (tensor<1x3x3x2xf64>) -> (tensor<1x3x2x2xf64>)
%s = stablehlo.sine %r : tensor<1x3x2x2xf64>

%r = "tfl.average_pool_2d"(%a0) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "RELU6", padding = "SAME", stride_h = 1 : i32, stride_w = 2 : i32} : (tensor<1x3x3x2xf64>) -> (tensor<1x3x2x2xf64>)
%s = stablehlo.sine %r : tensor<1x3x2x2xf64>

%r = "tfl.fully_connected"(%a0, %a1, %a2) {fused_activation_function = "TANH", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<2x3xf64>, tensor<4x3xf64>, tensor<4xf64>) -> (tensor<2x4xf64>)
%s = stablehlo.sine %r : tensor<2x4xf64>

%x = "onnx.Sin"(%a) : (tensor<2xf64>) -> tensor<2xf64>
%n = stablehlo.constant dense<9> : tensor<i64>
%yes = stablehlo.constant dense<true> : tensor<i1>
%r:2 = "onnx.Loop"(%n, %yes, %x) ({
^bb0(%i: tensor<i64>, %c: tensor<i1>, %h: tensor<?xf64>):
  %m = "onnx.Mul"(%h, %x) : (tensor<?xf64>, tensor<2xf64>) -> tensor<?xf64>
  %two = stablehlo.constant dense<2> : tensor<i64>
  %more = stablehlo.compare LT, %i, %two : (tensor<i64>, tensor<i64>) -> tensor<i1>
  "onnx.Yield"(%more, %m, %m) : (tensor<i1>, tensor<?xf64>, tensor<?xf64>) -> ()
}) : (tensor<i64>, tensor<i1>, tensor<2xf64>) -> (tensor<?xf64>, tensor<?x?xf64>)
%s = "onnx.Mul"(%r#0, %r#1) : (tensor<?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
