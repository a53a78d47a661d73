func.func @main() -> (tensor<3xi32>, tensor<3xi32>, tensor<2x3xi32>, tensor<6xi32>, tensor<2xi32>, tensor<i32>, tensor<3xi32>, tensor<1x2x1xi32>, tensor<2xi32>, tensor<3xi32>, tensor<2xf32>) {
  %x = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<1xi64>
  %none = stablehlo.constant dense<0> : tensor<1xi64>
  %three = stablehlo.constant dense<3> : tensor<1xi64>
  %squares = "stablehlo.map"(%x, %x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %product = stablehlo.multiply %a, %b : tensor<i32>
    stablehlo.return %product : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  %pair = stablehlo.tuple %zero, %x : tuple<tensor<i32>, tensor<3xi32>>
  %second = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<i32>, tensor<3xi32>>) -> tensor<3xi32>
  %rows = stablehlo.broadcast %x, sizes = [2] : (tensor<3xi32>) -> tensor<2x3xi32>
  %spaced = stablehlo.dynamic_pad %x, %zero, %one, %none, %one : (tensor<3xi32>, tensor<i32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<6xi32>
  %tail = stablehlo.real_dynamic_slice %x, %one, %three, %one : (tensor<3xi32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xi32>
  %dot = stablehlo.dot %x, %x, precision = [DEFAULT, DEFAULT] : (tensor<3xi32>, tensor<3xi32>) -> tensor<i32>
  %negated = stablehlo.composite "demo.negate" %x {decomposition = @negate} : (tensor<3xi32>) -> tensor<3xi32>
  %signal = stablehlo.reshape %x : (tensor<3xi32>) -> tensor<1x3x1xi32>
  %taps = stablehlo.constant dense<[[[1]], [[10]]]> : tensor<2x1x1xi32>
  %reversed = stablehlo.convolution(%signal, %taps) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x3x1xi32>, tensor<2x1x1xi32>) -> tensor<1x2x1xi32>
  %places = stablehlo.constant dense<[[2], [0]]> : tensor<2x1xi64>
  %picked = "stablehlo.dynamic_gather"(%x, %places, %one) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<3xi32>, tensor<2x1xi64>, tensor<1xi64>) -> tensor<2xi32>
  %flag = stablehlo.constant dense<false> : tensor<i1>
  %chosen = "stablehlo.if"(%flag) ({
    stablehlo.return %x : tensor<3xi32>
  }, {
    stablehlo.return %squares : tensor<3xi32>
  }) : (tensor<i1>) -> tensor<3xi32>
  %weights = stablehlo.constant dense_resource<weights> : tensor<2xf32>
  return %squares, %second, %rows, %spaced, %tail, %dot, %negated, %reversed, %picked, %chosen, %weights : tensor<3xi32>, tensor<3xi32>, tensor<2x3xi32>, tensor<6xi32>, tensor<2xi32>, tensor<i32>, tensor<3xi32>, tensor<1x2x1xi32>, tensor<2xi32>, tensor<3xi32>, tensor<2xf32>
}
func.func private @negate(%x: tensor<3xi32>) -> tensor<3xi32> {
  %0 = stablehlo.negate %x : tensor<3xi32>
  return %0 : tensor<3xi32>
}
{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F000020C0"
    }
  }
#-}
