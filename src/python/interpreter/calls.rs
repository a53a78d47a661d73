//! Defining functions and classes, and calling anything.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use stepfold_base::diagnostic::{counted, did_you_mean};
use stepfold_script::Ranged;
use stepfold_script::ast::{self, Expr, Stmt};

use super::Interpreter;
use super::names::Locals;
use super::scope::{Scope, ScopeKind};
use super::statements::Flow;
use crate::arguments::Keywords;
use crate::class::{Class, Instance, NativeClass};
use crate::error::{Result, raise, refuse};
use crate::value::{Namespace, Value};

const MOST_ANCESTORS: usize = 32;
/// Methods that Python would call unasked, and stepfold would not.
const UNREAD_METHODS: [&str; 7] =
    ["__new__", "__getattr__", "__getattribute__", "__setattr__", "__set__", "__hash__", "__init_subclass__"];

/// The text of a `def` or a `lambda`.
pub struct Definition<'a> {
    name: &'a str,
    parameters: Option<&'a ast::Parameters>,
    body: Body<'a>,
    pub locals: Locals<'a>,
}

#[derive(Clone, Copy)]
enum Body<'a> {
    Block(&'a [Stmt]),
    Expression(&'a Expr),
}

pub struct Function {
    pub name: Rc<str>,
    definition: usize,
    defaults: Namespace,
    scope: Rc<Scope>,
    /// The class whose method it is.
    class: RefCell<Weak<Class>>,
}

impl<'a> Interpreter<'a> {
    pub(super) fn define_function(&mut self, statement: &'a ast::StmtFunctionDef) -> Result<()> {
        if statement.is_async {
            refuse!("stepfold does not read `async`.");
        }
        let function =
            self.new_function(statement, &statement.name, Some(&statement.parameters), Body::Block(&statement.body))?;
        let function = self.decorate(&statement.decorator_list, function)?;
        self.set_variable(&statement.name, function)
    }

    pub(super) fn define_lambda(&mut self, lambda: &'a ast::ExprLambda) -> Result<Value> {
        self.new_function(lambda, "lambda", lambda.parameters.as_deref(), Body::Expression(&lambda.body))
    }

    fn new_function(
        &mut self,
        node: &impl Ranged,
        name: &'a str,
        parameters: Option<&'a ast::Parameters>,
        body: Body<'a>,
    ) -> Result<Value> {
        let definition = *self.definition_numbers.entry(node.start().to_u32()).or_insert_with(|| {
            let locals = if let Body::Block(block) = body { Locals::of(block) } else { Locals::default() };
            self.definitions.push(Rc::new(Definition { name, parameters, body, locals }));
            self.definitions.len() - 1
        });
        let mut defaults = Namespace::default();
        for parameter in parameters.iter().flat_map(|it| it.iter_non_variadic_params()) {
            if let Some(default) = &parameter.default {
                defaults.insert(parameter.name().as_str().into(), self.evaluate(default)?);
            }
        }
        // A method does not see its class's variables.
        let scope = self.scope.outwards().find(|scope| !matches!(scope.kind, ScopeKind::ClassBody));
        let scope = scope.unwrap_or(&self.globals).clone();
        self.capture(&scope)?;
        Ok(Value::Function(Rc::new(Function {
            name: name.into(),
            definition,
            defaults,
            scope,
            class: RefCell::default(),
        })))
    }

    fn capture(&mut self, scope: &Rc<Scope>) -> Result<()> {
        if self.captured.last().is_none_or(|last| !Rc::ptr_eq(last, scope)) {
            self.captured.push(scope.clone());
        }
        self.spend(100)
    }

    fn decorate(&mut self, decorators: &'a [ast::Decorator], mut value: Value) -> Result<Value> {
        for decorator in decorators.iter().rev() {
            let function = self.evaluate(&decorator.expression)?;
            value = self.call(&function, [value]).map_err(|error| error.or_at(self.script.span(decorator)))?;
        }
        Ok(value)
    }

    pub(super) fn define_class(&mut self, statement: &'a ast::StmtClassDef) -> Result<()> {
        let mut ancestors: Vec<Rc<Class>> = Vec::new();
        if !statement.keywords().is_empty() {
            refuse!("stepfold does not read keywords, such as metaclass, in the heading of a class.");
        }
        for base in self.evaluate_all(statement.bases())? {
            let Value::Class(base) = base else {
                refuse!("stepfold cannot derive a class from {}.", self.repr(&base)?)
            };
            // An ancestor that two bases share comes after both.
            ancestors.retain(|known| base.lineage().all(|next| !Rc::ptr_eq(known, next)));
            ancestors.extend(base.lineage().cloned());
        }
        if ancestors.len() > MOST_ANCESTORS {
            refuse!("A class can derive from at most {MOST_ANCESTORS} others.");
        }
        let body = Scope::inside(&self.scope, ScopeKind::ClassBody);
        self.within(body.clone(), |py| py.execute_block(&statement.body))?.check_is_next()?;
        let attributes = RefCell::new(body.variables.take());
        if let Some(name) = UNREAD_METHODS.iter().find(|&&name| attributes.borrow().contains_key(name)) {
            refuse!("stepfold does not call {name}, so it cannot run this class.");
        }
        let class = Rc::new(Class { name: statement.name.as_str().into(), ancestors, attributes, native: None });
        for value in class.attributes.borrow().values() {
            // A decorator keeps the function that it wraps as an attribute.
            let wrapped = value.as_instance().map(|it| it.attributes.borrow().values().cloned().collect::<Vec<_>>());
            for value in wrapped.iter().flatten().chain([value]) {
                if let Value::Function(function) = value {
                    function.class.replace(Rc::downgrade(&class));
                }
            }
        }
        let fields = statement.body.iter().filter_map(|it| it.as_ann_assign_stmt()?.target.as_name_expr());
        let fields = Value::dict(fields.map(|name| (name.id.as_str().into(), Value::None)));
        class.attributes.borrow_mut().insert("__annotations__".into(), fields);
        let class = self.decorate(&statement.decorator_list, Value::Class(class))?;
        self.set_variable(&statement.name, class)
    }

    pub(super) fn within<T>(&mut self, scope: Rc<Scope>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// A library's class as a value of this run.
    pub fn class(&mut self, native: &'static NativeClass) -> Rc<Class> {
        let key = std::ptr::from_ref(native).addr();
        if let Some(class) = self.classes.get(&key) {
            return class.clone();
        }
        let ancestors = native.base.map(|base| self.class(base).lineage().cloned().collect()).unwrap_or_default();
        let class = Class { name: native.name.into(), ancestors, attributes: RefCell::default(), native: Some(native) };
        self.classes.entry(key).or_insert(Rc::new(class)).clone()
    }

    /// An instance of a library's class, on which `__init__` has not been called.
    pub fn new_instance(&mut self, native: &'static NativeClass) -> Rc<Instance> {
        Instance::new(self.class(native))
    }

    pub(super) fn evaluate_call(&mut self, call: &'a ast::ExprCall) -> Result<Value> {
        let callee = self.evaluate(&call.func)?;
        let positional = self.evaluate_all(&call.arguments.args)?;
        let keywords = self.evaluate_keywords(&call.arguments.keywords)?;
        self.call_with(&callee, positional, keywords).map_err(|error| {
            let is_named = |keyword: &&ast::Keyword| {
                keyword.arg.as_ref().is_some_and(|name| error.message().contains(&format!(" argument {name} of ")))
            };
            match call.arguments.keywords.iter().find(is_named) {
                Some(keyword) => error.or_at(self.script.span(keyword)),
                None => error,
            }
        })
    }

    fn evaluate_keywords(&mut self, keywords: &'a [ast::Keyword]) -> Result<Keywords> {
        let mut values = Keywords::new();
        for keyword in keywords {
            match (&keyword.arg, self.evaluate(&keyword.value)?) {
                (Some(name), value) => values.push((name.as_str().into(), value)),
                (None, Value::Dict(entries)) => {
                    self.make_room(entries.borrow().len())?;
                    for (key, value) in entries.borrow().values() {
                        let Value::Str(name) = key else { raise!(TypeError, "The keys after `**` must be strings.") };
                        values.push((name.clone(), value.clone()));
                    }
                }
                (None, value) => raise!(TypeError, "`**` needs a dict, and this is {}.", value.described()),
            }
        }
        Ok(values)
    }

    pub fn call(&mut self, callee: &Value, positional: impl Into<Vec<Value>>) -> Result<Value> {
        self.call_with(callee, positional.into(), Keywords::new())
    }

    pub fn call_method(&mut self, owner: &Value, name: &str, positional: impl Into<Vec<Value>>) -> Result<Value> {
        let method = self.attribute(owner, name)?;
        self.call(&method, positional)
    }

    /// Calls a method such as `__len__`, if the value is an instance whose class has it.
    pub fn call_special(
        &mut self,
        owner: &Value,
        name: &str,
        positional: impl Into<Vec<Value>>,
    ) -> Result<Option<Value>> {
        let Value::Instance(instance) = owner else { return Ok(None) };
        let Some(method) = self.class_member(&instance.class, 0, owner, name)? else { return Ok(None) };
        self.call(&method, positional).map(Some)
    }

    pub fn call_with(&mut self, callee: &Value, mut positional: Vec<Value>, keywords: Keywords) -> Result<Value> {
        self.nested(|py| match callee {
            Value::Function(function) => py.call_function(function, positional, keywords),
            Value::Builtin(builtin, name, library) => py.call_builtin(builtin, name, *library, positional, keywords),
            Value::Method(parts) => {
                positional.insert(0, parts[1].clone());
                py.call_with(&parts[0], positional, keywords)
            }
            _ => py.call_object(callee, positional, keywords),
        })
    }

    fn call_object(&mut self, callee: &Value, positional: Vec<Value>, keywords: Keywords) -> Result<Value> {
        let function = match callee {
            Value::Class(class) => return self.construct(class, positional, keywords),
            Value::Instance(instance) => self.class_member(&instance.class, 0, callee, "__call__")?,
            Value::Module(module) => self.module_member(module, "__call__")?,
            Value::DType(dtype, crate::Library::NumPy) if keywords.is_empty() => {
                return crate::numpy::call_dtype(self, *dtype, &positional);
            }
            _ => None,
        };
        let Some(function) = function else {
            let hint = if positional.is_empty() { "Leave out the ()." } else { "To pick an item, use [ ]." };
            raise!(TypeError, "This is {}, not a function, so it cannot be called. {hint}", callee.described())
        };
        self.call_with(&function, positional, keywords)
    }

    fn construct(&mut self, class: &Rc<Class>, positional: Vec<Value>, keywords: Keywords) -> Result<Value> {
        let instance = Value::Instance(Instance::new(class.clone()));
        match self.class_member(class, 0, &instance, "__init__")? {
            Some(initialiser) => _ = self.call_with(&initialiser, positional, keywords)?,
            None if positional.is_empty() && keywords.is_empty() => {}
            None => raise!(TypeError, "{} has no __init__, so it takes no arguments.", class.name),
        }
        Ok(instance)
    }

    fn call_function(&mut self, function: &Function, positional: Vec<Value>, keywords: Keywords) -> Result<Value> {
        let definition = self.definitions[function.definition].clone();
        let scope = new_frame(&definition, function, positional, keywords)?;
        if let Body::Block(block) = definition.body
            && definition.locals.has_yield
        {
            return self.new_generator(definition.name, scope, block);
        }
        if self.watch.as_ref().is_some_and(|watch| watch.running.contains(&function.definition)) {
            self.note(super::Use::Loop);
        }
        self.watch.iter_mut().for_each(|watch| watch.running.push(function.definition));
        let outer = self.span;
        let result = self.in_call(definition.name, scope, |py| match definition.body {
            Body::Expression(expression) => py.begin(expression.range()).and_then(|()| py.evaluate(expression)),
            Body::Block(block) => match py.execute_block(block)? {
                Flow::Return(value) => Ok(value),
                flow => flow.check_is_next().map(|()| Value::None),
            },
        });
        self.span = outer;
        self.watch.iter_mut().for_each(|watch| _ = watch.running.pop());
        result
    }

    /// Does work in the scope of one of the script's own functions, which the recording shows as a call.
    pub(super) fn in_call<T>(
        &mut self,
        name: &str,
        scope: Rc<Scope>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.recording.enter_call(name);
        let result = self.within(scope, |py| py.show_variables_again().and_then(|()| work(py)));
        self.recording.leave_call();
        result
    }

    /// `super()` with no arguments.
    pub fn implied_super(&self) -> Result<Value> {
        for scope in self.scope.outwards() {
            if let ScopeKind::Call(_, Some((class, Value::Instance(instance)))) = &scope.kind {
                return Ok(Value::Super(class.clone(), instance.clone()));
            }
        }
        refuse!("super() can only stand inside a method.")
    }
}

/// A scope in which a call's arguments have their parameters' names.
fn new_frame(
    definition: &Definition,
    function: &Function,
    mut positional: Vec<Value>,
    keywords: Keywords,
) -> Result<Rc<Scope>> {
    let no_parameters = ast::Parameters::default();
    let parameters = definition.parameters.unwrap_or(&no_parameters);
    let name = definition.name;
    let method = function.class.borrow().upgrade().zip(positional.first().cloned());
    let by_position = || parameters.posonlyargs.iter().chain(&parameters.args);
    let by_name = || parameters.args.iter().chain(&parameters.kwonlyargs).map(|it| it.name().as_str());
    let rest = positional.split_off(positional.len().min(by_position().count()));
    if parameters.vararg.is_none() && !rest.is_empty() {
        let most = counted(positional.len(), "argument");
        let hint = if method.is_some() { " The first is the instance, which is usually called self." } else { "" };
        raise!(TypeError, "{name} takes {most} by position, but got {}.{hint}", positional.len() + rest.len());
    }
    let mut variables = Namespace::default();
    variables.extend(by_position().map(|it| it.name().as_str().into()).zip(positional));
    let mut options = Keywords::new();
    for (keyword, value) in keywords {
        if by_name().any(|name| *name == *keyword) {
            if variables.insert(keyword.clone(), value).is_some() {
                raise!(TypeError, "{name} got two values for {keyword}.");
            }
        } else if parameters.kwarg.is_some() {
            options.push((keyword, value));
        } else {
            raise!(TypeError, "There is no argument {keyword:.40} of {name}.{}", did_you_mean(&keyword, by_name()));
        }
    }
    for parameter in parameters.iter_non_variadic_params().map(|it| it.name().as_str()) {
        if !variables.contains_key(parameter) {
            let Some(default) = function.defaults.get(parameter) else {
                raise!(TypeError, "{name} needs a value for {parameter}.")
            };
            variables.insert(parameter.into(), default.clone());
        }
    }
    variables.extend(parameters.vararg.as_ref().map(|it| (it.name.as_str().into(), Value::tuple(rest))));
    variables.extend(parameters.kwarg.as_ref().map(|it| (it.name.as_str().into(), Value::dict(options))));
    let scope = Scope::inside(&function.scope, ScopeKind::Call(function.definition, method));
    scope.variables.replace(variables);
    Ok(scope)
}
