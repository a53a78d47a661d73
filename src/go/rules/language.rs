//! Go's rules as the rule parser and the matcher see them.

use crate::ssa::Target;
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};
use stepfold_rules::{Context, Fault, Grammar, Helper, OpFacts, Place, Rule, RuleLanguage, Site, Value};

impl Target {
    /// The machine that the running rules are for. It is generic for `generic.rules`, whatever the program's.
    pub(super) fn of_rules(cx: &Context) -> Target {
        Target::of_language(cx.set.language).unwrap_or(Target::Generic)
    }
}

impl RuleLanguage for Target {
    fn grammar(&self) -> Grammar {
        Grammar::Ssa
    }

    fn notations(&self) -> &'static [&'static dyn stepfold_rules::Notation] {
        &[&super::notation::GenericOps]
    }

    /// Machines share the names of many ops, but not their meanings.
    fn check_file_name(&self, name: &str) -> Result<(), Diagnostic> {
        let Some(machine) = Target::unsupported_in_file_name(name) else { return Ok(()) };
        let known = listed(&Target::ALL[1..], "and");
        Err(Diagnostic::new(format!("These rules are for {machine}. stepfold supports only {known}.")))
    }

    fn op_facts(&self, name: &str, place: Place) -> Result<OpFacts, Diagnostic> {
        if place.is_root
            && let Some(kind) = self.block_kind(name)
        {
            let arities = vec![kind.controls + kind.successors().unwrap_or(0), kind.controls];
            return Ok(OpFacts { name: name.into(), commutative: false, arities, aux: &kind.aux, ends_block: true });
        }
        let op = self.op(name).ok_or_else(|| unknown_op(name, *self))?;
        let arities = op.arity.into_iter().collect();
        Ok(OpFacts { name: name.into(), commutative: op.commutative, arities, aux: &op.aux, ends_block: false })
    }

    fn function(&self, name: &str) -> Option<&'static Helper> {
        super::function(name)
    }

    fn member(&self, name: &str) -> Option<&'static Helper> {
        super::member(name)
    }

    fn constant(&self, name: &str) -> Option<Value> {
        super::constant(*self, name)
    }

    /// Beside its functions, the compiler's own names are few, dotted or capitalised.
    fn may_be_predefined(&self, name: &str, is_called: bool) -> bool {
        is_called || name.contains(|c: char| c == '.' || c.is_uppercase()) || ["config", "fe", "typ"].contains(&name)
    }

    fn expects_unknowns(&self) -> bool {
        false
    }

    fn build(&self, cx: &mut Context, rule: &Rule, site: Site) -> Result<(), Fault> {
        super::build::build(cx, *self, rule, site)
    }
}

fn unknown_op(name: &str, target: Target) -> Diagnostic {
    let hint = match Target::ALL.into_iter().find(|other| other.op(name).is_some()) {
        Some(owner) => format!(" It is an op of {owner}."),
        None if name.contains('.') => " Rules on tensor ops do not apply to a Go function.".to_owned(),
        None => did_you_mean(name, target.op_names()),
    };
    Diagnostic::new(format!("There is no op named {name} in {target} rules.{hint}"))
}
