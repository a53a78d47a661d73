//! What can be told of a script's names before it runs.

use rustc_hash::FxHashSet;
use stepfold_script::ast::visitor::{Visitor, walk_except_handler, walk_expr, walk_stmt};
use stepfold_script::ast::{ExceptHandler, Expr, ExprContext, Stmt};

pub type Names<'a> = FxHashSet<&'a str>;

/// The names that one function's body, or the top level, binds.
#[derive(Default)]
pub struct Locals<'a> {
    pub assigned: Names<'a>,
    pub globals: Names<'a>,
    pub nonlocals: Names<'a>,
    pub has_yield: bool,
}

impl<'a> Locals<'a> {
    pub fn of(body: &'a [Stmt]) -> Locals<'a> {
        let mut locals = Locals::default();
        locals.visit_body(body);
        locals
    }
}

impl<'a> Visitor<'a> for Locals<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(it) => _ = self.assigned.insert(&it.name),
            Stmt::ClassDef(it) => _ = self.assigned.insert(&it.name),
            Stmt::Global(it) => self.globals.extend(it.names.iter().map(|name| name.as_str())),
            Stmt::Nonlocal(it) => self.nonlocals.extend(it.names.iter().map(|name| name.as_str())),
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.assigned.extend(clause.name.as_deref());
        walk_except_handler(self, handler);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx != ExprContext::Load => _ = self.assigned.insert(&name.id),
            Expr::Yield(_) | Expr::YieldFrom(_) => self.has_yield = true,
            Expr::Lambda(_) | Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::Generator(_) => {}
            _ => walk_expr(self, expression),
        }
    }
}

/// The words of a whole script, by the way in which it uses them.
#[derive(Default)]
pub struct Spelling<'a> {
    /// The first part of each imported module's name.
    pub imported: Names<'a>,
    /// The names before a dot.
    pub owners: Names<'a>,
    pub attributes: Names<'a>,
    pub keywords: Names<'a>,
    /// The names that are called.
    pub callees: Names<'a>,
    /// The names that stand where a size or an axis is expected.
    pub sizes: Names<'a>,
    /// The names that stand alone in a subscript, or where a function expects classes.
    pub indices: Names<'a>,
}

#[rustfmt::skip]
const TAKE_SIZES: [&str; 14] = [
    "range", "arange", "zeros", "ones", "empty", "eye", "rand", "randn", "randperm", "view", "expand", "Linear",
    "Embedding", "LayerNorm",
];

impl<'a> Spelling<'a> {
    pub fn of(body: &'a [Stmt]) -> Spelling<'a> {
        let mut spelling = Spelling::default();
        spelling.visit_body(body);
        spelling
    }

    fn note_sizes(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) => _ = self.sizes.insert(&name.id),
            Expr::Tuple(tuple) => tuple.elts.iter().for_each(|item| self.note_sizes(item)),
            Expr::BinOp(it) => [&it.left, &it.right].into_iter().for_each(|side| self.note_sizes(side)),
            _ => {}
        }
    }
}

impl<'a> Visitor<'a> for Spelling<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let package = |name: &'a str| name.split('.').next().unwrap_or_default();
        match statement {
            Stmt::Import(it) => self.imported.extend(it.names.iter().map(|alias| package(&alias.name))),
            Stmt::ImportFrom(it) => self.imported.extend(it.module.as_deref().map(package)),
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Attribute(it) => {
                self.attributes.insert(&it.attr);
                self.owners.extend(it.value.as_name_expr().map(|name| name.id.as_str()));
            }
            Expr::Subscript(it) => {
                let parts = it.slice.as_tuple_expr().map_or(std::slice::from_ref(&*it.slice), |tuple| &tuple.elts);
                self.indices.extend(parts.iter().filter_map(|part| Some(part.as_name_expr()?.id.as_str())));
            }
            Expr::Slice(it) => {
                [&it.lower, &it.upper, &it.step].into_iter().flatten().for_each(|end| self.note_sizes(end))
            }
            Expr::Call(call) => {
                let (name, owner) = match &*call.func {
                    Expr::Name(name) => {
                        self.callees.insert(&name.id);
                        (name.id.as_str(), "")
                    }
                    Expr::Attribute(it) => (it.attr.as_str(), it.value.as_name_expr().map_or("", |it| it.id.as_str())),
                    _ => ("", ""),
                };
                if TAKE_SIZES.contains(&name) || name == "reshape" {
                    let is_function =
                        name == "reshape" && (call.func.is_name_expr() || matches!(owner, "np" | "torch"));
                    call.arguments.args.iter().skip(is_function.into()).for_each(|it| self.note_sizes(it));
                }
                let classes = match name {
                    "one_hot" | "embedding" | "bincount" => call.arguments.args.first(),
                    "cross_entropy" | "nll_loss" | "take" | "index_select" => call.arguments.args.last(),
                    _ => None,
                };
                self.indices.extend(classes.and_then(Expr::as_name_expr).map(|name| name.id.as_str()));
                for keyword in &call.arguments.keywords {
                    self.keywords.extend(keyword.arg.as_deref());
                    if matches!(keyword.arg.as_deref(), Some("axis" | "dim" | "size" | "k")) {
                        self.note_sizes(&keyword.value);
                    }
                }
            }
            _ => {}
        }
        walk_expr(self, expression);
    }
}

/// How much of Python a text uses.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// Whether it has more than expressions and assignments to names, such as an import, a `print` or a loop.
    pub is_script: bool,
    /// Whether it reads a name that it never defines.
    pub has_input: bool,
    pub ends_in_assignment: bool,
}

impl Extent {
    pub fn of(script: &stepfold_script::Script) -> Extent {
        let extent = Extent { is_script: script.has_prompts(), ..Extent::default() };
        let mut finder = ExtentFinder { defined: Names::default(), extent };
        for statement in script.body.iter().chain(&script.recovered) {
            finder.extent.ends_in_assignment = statement.is_assign_stmt();
            match statement {
                Stmt::Expr(it) => finder.visit_expr(&it.value),
                Stmt::Assign(it) if let [Expr::Name(name)] = &it.targets[..] => {
                    finder.visit_expr(&it.value);
                    finder.defined.insert(&name.id);
                }
                _ => finder.extent.is_script = true,
            }
        }
        finder.extent
    }

    /// Whether it is a bare expression such as `y = exp(x); y / sum(y)`.
    pub fn is_bare(self) -> bool {
        self.has_input && !self.is_script
    }
}

struct ExtentFinder<'a> {
    defined: Names<'a>,
    extent: Extent,
}

impl<'a> Visitor<'a> for ExtentFinder<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        const NO_INPUTS: [&str; 9] = ["np", "numpy", "torch", "nn", "F", "math", "int", "float", "bool"];
        match expression {
            Expr::Name(name) => {
                self.extent.has_input |= !self.defined.contains(&*name.id) && !NO_INPUTS.contains(&&*name.id)
            }
            Expr::Call(call) if let Expr::Name(name) = &*call.func => {
                self.extent.is_script |= matches!(&*name.id, "print" | "zip" | "list");
                self.visit_arguments(&call.arguments);
            }
            Expr::Lambda(_) | Expr::ListComp(_) | Expr::DictComp(_) | Expr::Generator(_) | Expr::FString(_) => {
                self.extent.is_script = true;
            }
            _ => walk_expr(self, expression),
        }
    }
}
