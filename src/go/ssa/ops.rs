//! What the compiler declares about each op and block kind.
//!
//! `tests/record/go_ops.py` records the tables from a Go installation. Each has a line per op,
//! `name;arity;aux kind;default type;flags`, an empty line, and a line per block kind, `name;controls;aux kind`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::{AuxKind, GoType, Target};
use stepfold_ir::Type;

const TABLES: [&str; Target::ALL.len()] = [
    include_str!("tables/generic.ops"),
    include_str!("tables/wasm.ops"),
    include_str!("tables/riscv64.ops"),
    include_str!("tables/loong64.ops"),
    include_str!("tables/s390x.ops"),
    include_str!("tables/amd64.ops"),
    include_str!("tables/arm64.ops"),
];

/// The compiler numbers generic ops after those of every machine.
const FIRST_GENERIC_NUMBER: u16 = 1 << 14;

#[derive(Debug, PartialEq, Eq)]
pub struct Op {
    pub name: &'static str,
    pub target: Target,
    /// Orders the ops of one program as the compiler's own numbers do. An auxint that names an op holds this.
    pub number: u16,
    /// `None` when the op takes any number of arguments.
    pub arity: Option<usize>,
    pub aux: AuxKind,
    /// In its first two arguments.
    pub commutative: bool,
    pub call: bool,
    pub nil_check: bool,
    pub side_effects: bool,
    /// Cheaper to compute again than to keep, if its arguments are in fixed registers.
    pub rematerializable: bool,
    /// Always in one register, as `SP` is.
    pub fixed_register: bool,
    /// Gives the address of its symbol, and does not read or write there.
    pub takes_address: bool,
    default_type: &'static str,
}

impl Op {
    /// The type of a value that a rule builds without `<type>`.
    pub(crate) fn default_type(&self) -> Option<Type> {
        let one = |name| GoType::predefined(name).map(Type::from);
        match self.default_type.strip_prefix('(') {
            Some(pair) => pair.trim_end_matches(')').split(',').map(one).collect::<Option<_>>().map(Type::Tuple),
            None => one(self.default_type),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct BlockKind {
    pub name: &'static str,
    pub target: Target,
    pub controls: usize,
    pub aux: AuxKind,
}

impl BlockKind {
    /// `None` for a jump table, which has any number.
    pub fn successors(&self) -> Option<usize> {
        match self.name {
            "Ret" | "RetJmp" | "Exit" => Some(0),
            "Plain" => Some(1),
            "JumpTable" | "JUMPTABLE" => None,
            _ => Some(2),
        }
    }
}

struct Table {
    ops: Vec<Op>,
    by_name: BTreeMap<&'static str, usize>,
    block_kinds: Vec<BlockKind>,
}

impl Table {
    fn parse(target: Target) -> Table {
        let mut rows = TABLES[target as usize].lines().map(|line| {
            let mut fields = line.split(';');
            std::array::from_fn::<_, 5, _>(|_| fields.next().unwrap_or_default())
        });
        let ops: Vec<Op> = (rows.by_ref().take_while(|[name, ..]| !name.is_empty()).zip(target.first_number()..))
            .map(|([name, arity, aux, default_type, flags], number)| Op {
                name,
                target,
                number,
                arity: arity.parse().ok(),
                aux: AuxKind::from_name(aux),
                commutative: flags.contains('c'),
                call: flags.contains('k'),
                nil_check: flags.contains('n'),
                side_effects: flags.contains('s'),
                rematerializable: flags.contains('r'),
                fixed_register: flags.contains('f'),
                takes_address: flags.contains('a'),
                default_type,
            })
            .collect();
        let block_kinds = rows
            .map(|[name, controls, aux, ..]| BlockKind {
                name,
                target,
                controls: controls.parse().unwrap_or(0),
                aux: AuxKind::from_name(aux),
            })
            .collect();
        let by_name = ops.iter().enumerate().map(|(index, op)| (op.name, index)).collect();
        Table { ops, by_name, block_kinds }
    }
}

impl Target {
    fn table(self) -> &'static Table {
        static PARSED: [OnceLock<Table>; Target::ALL.len()] = [const { OnceLock::new() }; Target::ALL.len()];
        PARSED[self as usize].get_or_init(|| Table::parse(self))
    }

    fn first_number(self) -> u16 {
        if self == Target::Generic { FIRST_GENERIC_NUMBER } else { 1 }
    }

    /// This target's own ops, in the compiler's order.
    pub fn ops(self) -> &'static [Op] {
        &self.table().ops
    }

    /// This target's own block kinds.
    pub(crate) fn block_kinds(self) -> &'static [BlockKind] {
        &self.table().block_kinds
    }

    /// An op of this target, or a generic one.
    pub fn op(self, name: &str) -> Option<&'static Op> {
        [self, Target::Generic].into_iter().find_map(|owner| owner.ops().get(*owner.table().by_name.get(name)?))
    }

    /// The op whose [`Op::number`] this is.
    pub(crate) fn op_numbered(self, number: i64) -> Option<&'static Op> {
        let number = u16::try_from(number).ok()?;
        let owner = if number >= FIRST_GENERIC_NUMBER { Target::Generic } else { self };
        owner.ops().get(usize::from(number.checked_sub(owner.first_number())?))
    }

    /// A block kind of this target, or a generic one.
    pub fn block_kind(self, name: &str) -> Option<&'static BlockKind> {
        self.block_kinds().iter().chain(Target::Generic.block_kinds()).find(|kind| kind.name == name)
    }

    /// Every op name that a program for this target may use.
    pub(crate) fn op_names(self) -> impl Iterator<Item = &'static str> {
        let own = if self == Target::Generic { &[] } else { self.ops() };
        own.iter().chain(Target::Generic.ops()).map(|op| op.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_what_its_target_says() {
        assert_eq!(Target::Loong64.op("MOVDconst").unwrap().aux, AuxKind::Float64);
        assert_eq!(Target::Arm64.op("MOVDconst").unwrap().aux, AuxKind::Int64);
        assert_eq!(Target::Generic.op("MOVDconst"), None);
        assert_eq!(Target::S390x.block_kind("CIJ").unwrap().aux, AuxKind::S390xConditionInt8);
    }

    #[test]
    fn generic_ops_are_numbered_after_machine_ops() {
        let [machine, generic] = ["ADDQ", "Add64"].map(|name| Target::Amd64.op(name).unwrap());
        assert!(machine.number < generic.number && generic.commutative);
        assert_eq!(Target::Amd64.op_numbered(generic.number.into()), Some(generic));
        assert_eq!(Target::Amd64.op_numbered(machine.number.into()), Some(machine));
    }

    #[test]
    fn every_default_type_is_known() {
        for op in Target::ALL.into_iter().flat_map(Target::ops) {
            assert_eq!(op.default_type().is_some(), !op.default_type.is_empty(), "{op:?}");
        }
        assert_eq!(Target::Amd64.op("ADCQ").unwrap().default_type().unwrap().to_string(), "uint64,flags");
    }
}
