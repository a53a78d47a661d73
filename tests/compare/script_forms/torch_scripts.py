"""Whole PyTorch scripts: random draws, layers and losses with their gradients, and training loops."""

DRAW = (
    "torch.{rand(<size>)|randn(<size>)|randn(<size>, dtype=torch.{float64|float16})|rand(3, dtype=torch.float64)"
    "|randint({5|100|2**30}, <size>)|randint(-3, 4, <size>)|randperm({1|6|20})|randn_like(torch.ones(<size>))"
    "|rand_like(torch.ones(3, 2){|.T})|randn_like(torch.ones(6, 3).T)|normal(1, 2, <size>)"
    "|normal(torch.arange(3.), {0.5|torch.ones(3)})|zeros(<size>).{uniform_(-1, 2)|normal_(1, 0.1)|bernoulli_(0.3)}"
    "|zeros(4).exponential_()|bernoulli(torch.full(<size>, 0.4))|randint_like(torch.ones(3), 7)"
    "|multinomial(torch.tensor({[.1, .5, .2, .2]|[[1., 2., 3.], [4., 0., 1.]]}), {1|2|5, replacement=True})"
    "|dropout(torch.ones(<size>), 0.25, True)}"
)
INITIALISER = (
    "nn.init.{xavier_uniform_(w{|, gain=2})|xavier_normal_(w)|kaiming_uniform_(w{|, a=0.2|, mode='fan_out'})"
    "|kaiming_normal_(w{|, nonlinearity='relu'})|normal_(w, std=0.02)|uniform_(w, -1, 1)|zeros_(w)|ones_(w)"
    "|constant_(w, 0.5)|xavier_normal_(w, nn.init.calculate_gain('{tanh|relu|leaky_relu}'))}"
)
RANDOM = [
    *[f"torch.manual_seed(<seed>)\nprint({DRAW})\nprint({DRAW})\nprint(torch.randn(2))"] * 4,
    "g = torch.Generator().manual_seed(<seed>)\nprint(torch.{rand|randn}(<size>, generator=g))\n"
    "print(torch.randperm(5, generator=g), torch.multinomial(torch.ones(9), 1, generator=g))",
    f"torch.manual_seed(<seed>)\nw = torch.empty({{3, 4|5, 6|2, 3, 2, 2}})\n{INITIALISER}\nprint(w)",
]


def traced(shape: str, result: str, setup: str = "") -> str:
    """A script that prints `result` and the gradient of `x`."""
    return (
        f"torch.manual_seed(<seed>)\nx = torch.randn({shape}, requires_grad=True)\n{setup}\nout = {result}\n"
        "print(out)\n(out * torch.randn(out.shape)).sum().backward()\nprint(x.grad)"
    )


def layer(shape: str, module: str, result: str = "net(x)") -> str:
    """Also prints the gradients of the module's parameters, and its state."""
    script = traced(shape, result, f"net = {module}\n{{||net.eval()}}")
    return f"{script}\nprint([p.grad for p in net.parameters()], list(net.state_dict().values()))"


IMAGE = "{1, 2|2, 2|2|1, 3}, {4|5}, {3|4|6}"
SIGNAL = "{1, 2|2, 2|2}, {4|5|7}"
CONVOLUTION = "{|, stride=2}{|, padding=1|, padding=2|, padding='same'}{||, dilation=2}{||, groups=2}"
POOL = "{2|3}{|, stride=1|, stride=2}{|, padding=1}{|, ceil_mode=True}"
CLASSES = "{|, weight=torch.tensor([1., 2., 0.5])}{||, ignore_index=1}<reduction>"
TARGETS = "torch.randint({3|3|3|4}, x.shape[:1] + x.shape[2:])"
MASK = "torch.ones(3, 3).triu(1)"
CUSTOM_FUNCTION = """
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, gain):
        ctx.save_for_backward(x)
        ctx.gain = gain
        return {gain * x ** 3|x.sign()|x}
    @staticmethod
    def backward(ctx, upstream):
        (x,) = ctx.saved_tensors
        return {upstream * 3 * ctx.gain * x ** 2, None|upstream, None|upstream}
"""
NN = [
    layer("{3|2, 3|2, 2, 3|2, 4}", "nn.Linear(3, {1|4}{|, bias=False})"),
    layer(IMAGE, f"nn.Conv2d(2, {{2|4}}, {{1|2|3|(2, 3)}}{CONVOLUTION}{{|, bias=False}})"),
    layer(SIGNAL, f"nn.Conv1d(2, {{2|4}}, {{1|2|3}}{CONVOLUTION})"),
    layer(IMAGE, "nn.ConvTranspose2d(2, 2, {2|3}{|, stride=2}{|, padding=1}{||, output_padding=1}{||, groups=2})"),
    layer("{2, 4|2, 3, 4|3}", "nn.{LayerNorm|RMSNorm}({4|4|(3, 4)}{|, eps=0.1}{||, elementwise_affine=False})"),
    layer("{4, 3|2, 3, 4|1, 3|4, 2}", "nn.BatchNorm1d(3{|, momentum=0.5|, affine=False|, track_running_stats=False})"),
    layer(IMAGE, "nn.{BatchNorm2d(2)|GroupNorm({1|2}, 2)|InstanceNorm2d(2)}"),
    layer(IMAGE, f"nn.{{MaxPool2d|AvgPool2d}}({POOL})"),
    layer(IMAGE, "nn.{AdaptiveAvgPool2d({1|2|(2, 3)})|Flatten({|0|1, 2})|Identity()|Upsample(scale_factor=2)}"),
    layer("2, 5", "nn.{ReLU|GELU|Tanh|Sigmoid|SiLU|ELU|LeakyReLU|Softplus|Dropout}()"),
    layer("2, 5", "nn.{Softmax(dim=<axis>)|LogSoftmax(dim=<axis>)|LeakyReLU(0.2)|Dropout(p={0|0.3|1})}"),
    layer("3", "nn.Embedding(5, 3{|, padding_idx={0|-1}})", "net(torch.randint({5|5|6}, {(4,)|(2, 3)})) * x"),
    layer("3, 4", "nn.Sequential(nn.Linear(4, 5), nn.{ReLU|Tanh}(), nn.{Dropout(0.2)|LayerNorm(5)}, nn.Linear(5, 2))"),
    layer(
        "{3, 3, 4|3, 4}",
        "nn.MultiheadAttention(4, {1|2}{|, batch_first=True}{|, bias=False})",
        f"net(x, x, x{{|, attn_mask={MASK}.bool()|, attn_mask=-{MASK}|, key_padding_mask={MASK}.bool()}})[0]",
    ),
    layer("3, 2, 4", "nn.TransformerEncoderLayer(4, 2, 6, dropout=0.0{|, batch_first=True}{|, norm_first=True})"),
    layer("{3, 2, 2|3, 2}", "nn.{RNN|LSTM|GRU}(2, 3{|, num_layers=2}{|, batch_first=True})", "net(x)[0]"),
    traced(IMAGE, f"F.conv2d(x, torch.randn(2, {{2|2|1}}, {{2|3}}, 2){{|, torch.randn(2)}}{CONVOLUTION})"),
    traced(SIGNAL, f"F.conv1d(x, torch.randn(2, {{2|2|1}}, {{2|3}}){CONVOLUTION})"),
    traced(IMAGE, f"F.{{max_pool2d|avg_pool2d}}(x, {POOL})"),
    traced(IMAGE, f"F.avg_pool2d(x, {POOL}, count_include_pad=False)"),
    traced(IMAGE, f"x * F.max_pool2d(x, {POOL}{{|, dilation=2}}, return_indices=True)[1].sum()"),
    traced(SIGNAL, f"F.{{max_pool1d|avg_pool1d}}(x, {POOL})"),
    traced(IMAGE, "F.{adaptive_avg_pool2d|adaptive_max_pool2d}(x, {1|2|3|(2, 3)|(None, 1)})"),
    traced(IMAGE, "F.unfold(x, {2|(2, 3)}{|, stride=2}{|, padding=1}{||, dilation=2})"),
    traced(IMAGE, "F.pad(x, {(1, 2)|(1, 1, 2, 0)}, mode='{constant|reflect|replicate|circular}')"),
    traced("{4, 3|2, 3, 2}", f"F.cross_entropy(x, {TARGETS}{CLASSES}{{|, label_smoothing=0.1}})"),
    traced("{4, 3|2, 3, 2}", f"F.nll_loss(x, {TARGETS}{CLASSES})"),
    traced("{4, 3|3|2, 3, 2}", f"F.cross_entropy(x, torch.rand(x.shape){CLASSES}{{|, label_smoothing=0.1}})"),
    traced("4, 3", f"nn.{{CrossEntropyLoss|NLLLoss}}({{|reduction='sum'|ignore_index=0}})(x, {TARGETS})"),
    traced(
        "{4|2, 3}", "F.binary_cross_entropy({x.sigmoid()|x.sigmoid()|x}, torch.rand(x.shape){|.round()}<reduction>)"
    ),
    traced(
        "{3|2, 3}",
        "F.binary_cross_entropy_with_logits(x * {1|50}, torch.rand({x.shape|x.shape|3})"
        "{|, weight=torch.rand(3)}{|, pos_weight=torch.rand(3)}<reduction>)",
    ),
    traced("2, 3", "nn.{MSELoss|L1Loss|SmoothL1Loss|HuberLoss|BCEWithLogitsLoss}()(x, torch.rand({2, 3|3|2, 1}))"),
    traced("2, 3", "F.kl_div(x.log_softmax(1), torch.rand(2, 3).round(), reduction='{batchmean|sum|none}')"),
    traced("2, 3, 4", "F.layer_norm(x, {(4,)|[4]|(3, 4)|(3,)}{|, torch.randn(4)|, torch.randn(4), torch.randn(4)})"),
    traced("4, 3", "F.batch_norm(x, {None, None|torch.randn(3), torch.rand(3)}{|, torch.randn(3)}, training=<flag>)"),
    traced("3, 4", "F.{normalize(x{|, p=1}{|, dim=0})|linear(x, torch.randn({2, 4|4|4, 2}){|, torch.randn(2)})}"),
    traced("4, 3", "F.embedding(torch.randint(4, (2, 3)), x{|, padding_idx=1})"),
    traced(
        "{3, 4|2, 3, 4|1, 2, 3, 4}",
        f"F.scaled_dot_product_attention(x, x * 2, x + 1{{|, is_causal=True|, attn_mask={MASK}{{|.bool()}}}}"
        "{|, scale=0.3})",
    ),
    traced("3, 4", "x.quantile({0.5|0.3}{|, dim=1})"),
    traced("3", "x * h", "h = x.exp()\nh.register_hook(lambda g: {g * 2|print(g)|g.clamp(0, 1)})"),
    traced("3", "Cube.apply(x + 1, 2) * x", CUSTOM_FUNCTION),
    traced(
        "3", "torch.autograd.grad({(x ** 3)|(x.sin() * x)|x.softmax(0)[0]|x.tanh()}.sum(), x, create_graph=True)[0]"
    ),
]

OPTIMISER = (
    "torch.optim.{SGD(net.parameters(), lr=0.1{|, momentum=0.9|, momentum=0.5, nesterov=True|, momentum=0.9, "
    "dampening=0.5}|{Adam|AdamW}(net.parameters(), lr=0.01{|, betas=(0.8, 0.9)|, eps=0.01|, amsgrad=True}"
    "|RMSprop(net.parameters(), lr=0.01{|, alpha=0.9|, momentum=0.5}|Adagrad(net.parameters(), lr=0.1}"
    "{|, weight_decay=0.1})"
)
TRAINING = [
    f"""
torch.manual_seed(<seed>)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(3, 4)
        self.gain = nn.Parameter(torch.ones(4))
        self.rest = nn.ModuleList([nn.{{Tanh()|GELU()|LayerNorm(4)}}, nn.Linear(4, 2)])
    def forward(self, x):
        x = self.first(x) * self.gain
        for step in self.rest:
            x = step(x)
        return x
    @torch.no_grad()
    def predict(self, x, scale=1):
        return self(x) * scale
net = Net()
{{||net.first.requires_grad_(False)}}
x = torch.randn(5, 3)
optimiser = {OPTIMISER}
for step in range(3):
    {{optimiser.zero_grad()|net.zero_grad()|optimiser.zero_grad(set_to_none=False)|pass}}
    loss = {{F.mse_loss(net(x), x[:, :2])|F.cross_entropy(net(x), (x[:, 0] > 0).long())}}
    loss.backward()
    {{pass|pass|nn.utils.clip_grad_norm_(net.parameters(), 0.1)}}
    optimiser.step()
    print(loss.item())
print(list(net.parameters()), net.predict(x, scale=2), net.predict(x).requires_grad)
""",
    """
torch.manual_seed(<seed>)
w = torch.randn(3, requires_grad=True)
x = torch.randn(4, 3)
for step in range(3):
    loss = ((x @ w - 1) ** 2).mean()
    loss.backward()
    {w.data -= 0.1 * w.grad|w.data = w.data - 0.1 * w.grad|w.data.add_(w.grad, alpha=-0.1)|w -= w.grad|w = w - w.grad}
    {w.grad = None|w.grad.zero_()|w.grad.data.zero_()|pass}
print(w, w.is_leaf)
""",
    """
from torch.utils.data import DataLoader, Dataset, TensorDataset, random_split
torch.manual_seed(<seed>)
class Squares(Dataset):
    def __len__(self):
        return 7
    def __getitem__(self, n):
        return torch.ones(2) * n, {n * n|n / 2|torch.tensor(n)}
data = {Squares()|TensorDataset(torch.randn(7, 2), torch.arange(7))}
{pass|data, rest = random_split(data, {[5, 2]|[0.7, 0.3]})}
loader = DataLoader(data, batch_size={1|3}, shuffle=<flag>, drop_last=<flag>)
w = nn.Parameter(torch.ones(2))
optimiser = torch.optim.SGD([w], lr=0.01)
schedule = torch.optim.lr_scheduler.{StepLR(optimiser, 2|ExponentialLR(optimiser, 0.5|CosineAnnealingLR(optimiser, 4})
for epoch in range(3):
    for x, y in loader:
        ((x @ w - y) ** 2).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
    schedule.step()
    print(y, w, len(loader), schedule.get_last_lr(), torch.rand(1))
""",
]

FORMS = {"random": RANDOM, "nn": NN, "training": TRAINING}
