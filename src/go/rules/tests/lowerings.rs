use std::rc::Rc;

use crate::ssa::meaning::MachineType;
use crate::ssa::{AuxKind, Op, Target, live_values, scalar_dtype, trace};
use crate::text::{read, terms};
use stepfold_base::random::Random;
use stepfold_formats::printer::Printer;
use stepfold_ir::{Graph, NodeId};
use stepfold_rules::{Rewriter, RuleSet, Stop, parse};
use stepfold_tensor::{DType, Scalar, Tensor};

const LOWERINGS: [&str; 6] = ["go-wasm", "go-riscv64", "go-loong64", "go-s390x", "go-amd64", "go-arm64"];

fn own(name: &str) -> Rc<RuleSet> {
    Rc::new(crate::BUILT_IN.iter().find(|set| set.name == name).unwrap().rules())
}

fn compilers(name: &str, target: Target) -> Rc<RuleSet> {
    let root = std::process::Command::new("go").args(["env", "GOROOT"]).output();
    let root = String::from_utf8(root.expect("this test needs Go on PATH, where `cargo xtask test` puts it").stdout);
    let path = format!("{}/src/cmd/compile/internal/ssa/_gen/{name}.rules", root.unwrap().trim());
    let (set, problems) = parse(name, &std::fs::read_to_string(path).unwrap(), target.language());
    assert_eq!(problems, []);
    Rc::new(set)
}

/// Draws numbers, most of them at an edge, and expressions.
struct Samples(Random);

impl Samples {
    fn scalar(&mut self, dtype: DType) -> Scalar {
        const FLOATS: [f64; 12] = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.1, 1e19, 1e-310, f64::INFINITY, f64::NAN];
        let top = 1 << (dtype.bits() - 1);
        let integers = [0, 1, 1, -1, 2, 7, 8, 31, 32, 63, 64, top, top - 1, self.0.bits().into(), self.0.bits().into()];
        match dtype {
            DType::Bool => Scalar::Bool(self.0.below(2) == 1),
            _ if dtype.is_float() => Scalar::Float(FLOATS[self.0.below(FLOATS.len())]).to(dtype),
            _ => Scalar::Int(integers[self.0.below(integers.len())]).to(dtype),
        }
    }

    fn expression(&mut self, ty: &str, depth: u32) -> String {
        let operator = ["+", "-", "*", "&", "|", "^", "+", "-"][self.0.below(8)];
        let constant = [0, 1, 2, 3, 8, 100][self.0.below(6)];
        match if depth == 0 { 0 } else { self.0.below(9) } {
            0 => ["x", "y"][self.0.below(2)].to_owned(),
            1 => format!("({}{})", ["-", "^"][self.0.below(2)], self.expression(ty, depth - 1)),
            2 => format!("({} {} {constant})", self.expression(ty, depth - 1), ["<<", ">>"][self.0.below(2)]),
            3 => format!("({} {} {})", self.expression(ty, depth - 1), ["/", "%"][self.0.below(2)], constant + 1),
            4 => format!("min({}, {ty}(int64({})))", self.expression(ty, depth - 1), self.expression(ty, depth - 1)),
            5 | 6 => format!("({} {operator} {constant})", self.expression(ty, depth - 1)),
            _ => format!("({} {operator} {})", self.expression(ty, depth - 1), self.expression(ty, depth - 1)),
        }
    }
}

/// Rewrites the function, and holds the printed outcome to its value wherever that is defined.
fn rewritten_keeping_value(program: &str, sets: &[Rc<RuleSet>], trials: usize) -> Graph {
    let before = read(program, None, None).unwrap_or_else(|faults| panic!("{program}: {faults:?}"));
    let mut rewriter = Rewriter::new(before.clone(), sets.to_vec());
    assert_eq!((rewriter.run(), rewriter.notes()), (Stop::FixedPoint, &[][..]), "{program}");
    let text = Target::Generic.print(rewriter.graph()).text;
    let (after, mut samples, mut compared) = (read(&text, None, None).unwrap(), Samples(Random::new(1)), 0);
    for _ in 0..trials {
        let dtypes = before.functions[0].params.iter().map(scalar_dtype);
        let inputs: Vec<_> =
            dtypes.map(|dtype| dtype.map(|dtype| Tensor::scalar(dtype, samples.scalar(dtype)))).collect();
        let Ok(wanted) = trace(&before, &inputs).results else { continue };
        let found = trace(&after, &inputs).results.unwrap_or_else(|fault| panic!("{fault}\n{text}"));
        let same = wanted.iter().zip(&found).all(|(a, b)| a.get(0).identical(b.get(0)));
        assert!(same, "{program} on {inputs:?} was {wanted:?}, and is {found:?}:\n{text}");
        compared += 1;
    }
    assert!(compared > 0, "{program}");
    after
}

/// Each generic op on numbers, as a function of its arguments.
fn one_op_functions() -> impl Iterator<Item = (&'static Op, String)> {
    const OTHERS: [&str; 15] = [
        "Ptr", "Nil", "Copy", "Convert", "Reg", "Tuple", "SP", "Spectre", "mask", "over", "Min64u", "Max64u", "Avg32u",
        "Div128u", "32uhilo",
    ];
    let on_numbers = |op: &&Op| {
        let meaning = op
            .meaning()
            .filter(|meaning| !meaning.arguments.is_empty() && !meaning.arguments.contains(&MachineType::Mem));
        let other = OTHERS.iter().any(|part| op.name.contains(part)) || matches!(op.name, "Min64" | "Max64");
        meaning.is_some() && !other && !op.aux.has_aux() && op.aux != AuxKind::Int64
    };
    let function = |op: &Op| format!("({} {})", op.name, ["x", "y", "z"][..op.arity.unwrap()].join(" "));
    Target::Generic.ops().iter().filter(on_numbers).map(move |op| (op, function(op)))
}

fn is_lowered(graph: &Graph) -> bool {
    let live = live_values(graph).into_iter().zip(0..).filter(|(live, _)| *live).map(|(_, id)| &*graph[NodeId(id)].op);
    let structure = ["Arg", "InitMem", "MakeResult", "Select0", "Select1", "Copy"];
    live.filter(|op| !structure.contains(op)).all(|op| Target::Generic.op(op).is_none())
}

#[test]
fn each_built_in_lowering_keeps_the_value_of_each_op() {
    let mut report = String::new();
    for name in LOWERINGS {
        let set = [own(name)];
        let stays = |(_, program): &(_, String)| !is_lowered(&rewritten_keeping_value(program, &set, 40));
        let left: Vec<&str> = one_op_functions().filter(stays).map(|(op, _)| op.name).collect();
        report += &format!("{name} leaves {}\n", if left.is_empty() { "nothing".to_owned() } else { left.join(" ") });
    }
    insta::assert_snapshot!(report, @r"
    go-wasm leaves BitRev8 BitRev16 BitRev32 BitRev64 Round FMA
    go-riscv64 leaves BitRev8 BitRev16 BitRev32 BitRev64 Floor Ceil Trunc Round RoundToEven Cvt64Uto32F Cvt64Uto64F Cvt32Fto64U Cvt64Fto64U
    go-loong64 leaves Floor Ceil Trunc Round RoundToEven Cvt64Uto32F Cvt64Uto64F Cvt32Fto64U Cvt64Fto64U
    go-s390x leaves BitRev8 BitRev16 BitRev32 BitRev64
    go-amd64 leaves BitRev8 BitRev16 BitRev32 BitRev64 Round Cvt64Uto32F Cvt64Uto64F Cvt32Fto64U Cvt64Fto64U
    go-arm64 leaves nothing
    ");
}

#[test]
fn the_built_in_sets_keep_the_value_of_random_functions() {
    let (simplify, lowerings, mut samples) = (own("go-simplify"), LOWERINGS.map(own), Samples(Random::new(7)));
    for round in 0..360 {
        let ty = ["int8", "uint16", "int32", "uint32", "int64", "uint64"][samples.0.below(6)];
        let program = format!("func(x, y {ty}) {ty} {{ return {} }}", samples.expression(ty, 4));
        let sets = [Rc::clone(&simplify), Rc::clone(&lowerings[round % 6])];
        assert!(is_lowered(&rewritten_keeping_value(&program, &sets[round / 6 % 2..], 8)), "{program}");
    }
}

#[test]
fn the_examples_come_out_as_the_manual_says() {
    let lowered = |set, program| terms(&rewritten_keeping_value(program, &[own(set)], 20)).unwrap().join(" ");
    assert_eq!(lowered("go-wasm", "(Com64 x)"), "(I64Xor (Arg {x}) (I64Const [-1]))");
    assert_eq!(lowered("go-riscv64", "(ZeroExt8to64 (CvtBoolToUint8 (Eq32F x y)))"), "(FEQS (Arg {x}) (Arg {y}))");
    assert_eq!(
        lowered("go-loong64", "func(x int) (int, int, int, int) { return x * -1, -1 * x, x * 0, 0 * x }"),
        "(NEGV (Arg {x})) (NEGV (Arg {x})) (MOVVconst [0]) (MOVVconst [0])"
    );
    assert_eq!(lowered("go-s390x", "(Floor x)"), "(FIDBR [7] (Arg {x}))");
    assert_eq!(lowered("go-amd64", "(Floor x)"), "(ROUNDSD [1] (Arg {x}))");
    assert_eq!(lowered("go-amd64", "(PopCount16 x)"), "(POPCNTQ (MOVWQZX (Arg {x})))");
    assert_eq!(
        lowered("go-simplify", "func(x, y int32) int32 { return (x + 3 + 4) * 8 - y + y }"),
        "(Lsh32x64 [false] (Add32 (Arg {x}) (Const32 [7])) (Const64 [3]))"
    );
}

#[test]
fn the_compilers_rules_keep_the_value_of_products_and_quotients() {
    let division = ["divisible", "divmod"].map(|name| compilers(name, Target::Generic));
    for target in [Target::Amd64, Target::Arm64, Target::Loong64] {
        let sets = [Rc::clone(&division[0]), Rc::clone(&division[1]), compilers(target.name(), target)];
        for (ty, c) in ["int8", "uint16", "int32", "uint32", "int64", "uint64"]
            .into_iter()
            .flat_map(|ty| [3, 7, 10, 45, 127].map(|c| (ty, c)))
        {
            let program =
                format!("func(x {ty}) ({ty}, {ty}, bool) {{ return x * {c}, x / {c}, x == {c} * (x / {c}) }}");
            assert!(
                !Target::Generic.print(&rewritten_keeping_value(&program, &sets, 20)).text.contains("DIV"),
                "{program}"
            );
        }
    }
}

#[test]
fn at_least_95_percent_of_each_of_the_compilers_files_can_run() {
    for target in Target::ALL {
        let set = compilers(target.name(), target);
        let supported = set.written().filter(|rules| rules.iter().all(|rule| rule.missing.is_empty())).count();
        assert!(supported * 100 >= set.written().count() * 95, "{target}");
    }
}
