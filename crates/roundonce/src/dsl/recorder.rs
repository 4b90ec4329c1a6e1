//! Writes the tape, and refuses what Rust's types cannot: use outside a block, and stray jumps.

use super::host::HostClosure;
use super::interface::Interface;
use super::memory::Memory;
use super::neighbours::Neighbours;
use super::tape::*;
use crate::{DType, Error, ErrorKind, Result};
use roundonce_ir::Op;
use std::panic::Location;

/// Each level takes up to two of the IR's.
const DEEPEST: usize = 48;
/// The guess at the rounds of a loop whose count is not a constant.
const USUAL_ROUNDS: usize = 1024;
/// The guess at the operations in an elementary function.
const MATH_COST: usize = 64;

/// What a kernel can ask about the machine that it is built for.
#[derive(Clone, Copy)]
pub(super) struct Capabilities {
    pub fma_is_fast: bool,
    pub mul_add_fuses: bool,
    pub is_gpu: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Arm,
    LoopBody,
    LoopTest,
    Function,
}

#[derive(Clone, Copy)]
struct Scope {
    role: Role,
    is_open: bool,
    /// Whether a function uses nothing but its arguments so far.
    is_closed: bool,
    /// The innermost block that is not an arm, which may be this one.
    home: ScopeId,
    function: ScopeId,
    location: &'static Location<'static>,
}

pub struct Recorder {
    pub(super) tape: Tape,
    pub(super) interface: Interface,
    pub(super) memories: Vec<Memory>,
    pub(super) neighbours: Neighbours,
    pub(super) local_scalars: usize,
    pub(super) hosts: Vec<HostClosure>,
    pub(super) capabilities: Capabilities,
    /// The invocation's number, and the three extents of the launch.
    pub(super) invocation: Node,
    pub(super) extents: [Node; 3],
    scopes: Vec<Scope>,
    open: Vec<Block>,
    clock: usize,
    error: Option<Error>,
}

impl Recorder {
    /// The block of the user's closure, inside the one that loads and stores for it.
    pub(super) const KERNEL_BODY: ScopeId = 1;

    pub(super) fn new(capabilities: Capabilities) -> Self {
        let flag = Variable { ty: DType::Bool, scope: 0, home: 0, last_read: usize::MAX };
        let mut recorder = Self {
            tape: Tape { variables: vec![flag; FLAGS], ..Tape::default() },
            interface: Interface::default(),
            memories: Vec::new(),
            neighbours: Neighbours::default(),
            local_scalars: 0,
            hosts: Vec::new(),
            capabilities,
            invocation: Node(0),
            extents: [Node(0); 3],
            scopes: Vec::new(),
            open: Vec::new(),
            clock: 0,
            error: None,
        };
        recorder.open(Role::Function, Location::caller());
        recorder.declare_launch();
        recorder
    }

    /// Ends the tape, or gives the first mistake in it.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.tape.kernel = self.close(0);
        if self.error.is_none() && self.tape.lowered_size() >= MOST_STATEMENTS {
            let message = format!(
                "with its functions inlined, the kernel has over {MOST_STATEMENTS} operations"
            );
            self.fail(Error::new(ErrorKind::Limit, message));
        }
        self.error.take().map_or(Ok(()), Err)
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn block(&mut self) -> &mut Block {
        self.open.last_mut().expect("the outermost block is open")
    }

    pub(super) fn scope(&self) -> ScopeId {
        self.open.last().map_or(0, |block| block.scope)
    }

    fn current(&self) -> Scope {
        self.scopes[self.scope() as usize]
    }

    /// The block of the function that is being recorded.
    pub(super) fn function(&self) -> ScopeId {
        self.current().function
    }

    /// Whether one invocation can get here twice.
    pub(super) fn may_repeat(&self) -> bool {
        self.current().home > Self::KERNEL_BODY
    }

    pub(super) fn open(&mut self, role: Role, location: &'static Location<'static>) -> ScopeId {
        let scope = self.scopes.len() as ScopeId;
        let home = if role == Role::Arm { self.current().home } else { scope };
        let function = if role == Role::Function { scope } else { self.function() };
        self.scopes.push(Scope { role, is_open: true, is_closed: true, home, function, location });
        self.open.push(Block { scope, ..Block::default() });
        scope
    }

    pub(super) fn close(&mut self, scope: ScopeId) -> Block {
        while self.scope() != scope {
            self.fail(Error::new(
                ErrorKind::Value,
                "a panic left a block of the kernel unfinished",
            ));
            self.open.pop();
        }
        let mut block = self.open.pop().expect("the block is open");
        self.scopes[scope as usize].is_open = false;
        let variables = &self.tape.variables;
        block.assigned.retain(|&id| id < FLAGS || variables[id].scope != scope);
        block.assigned.sort_unstable();
        block.assigned.dedup();
        // The two outermost blocks are ours, and only the user's count.
        if block.depth > DEEPEST && scope != 0 {
            let message = format!("branches, loops and calls nest more than {DEEPEST} deep");
            self.fail(Error::new(ErrorKind::Limit, message));
            return Block { results: block.results, ..Block::default() };
        }
        block
    }

    /// Notes the use of something that the block `scope` defines.
    pub(super) fn reach(&mut self, scope: ScopeId, what: &str) {
        let Scope { is_open, function, location, .. } = self.scopes[scope as usize];
        if !is_open && self.error.is_none() {
            let message = format!("{what} from the block at {location} is used outside it");
            let help = "to carry a value out, set a variable that is declared before the block";
            self.fail(Error::new(ErrorKind::Value, message).with_help(help));
        }
        if function != self.function() {
            self.keep_inline();
        }
    }

    /// Notes that the current function needs something of its caller's.
    pub(super) fn keep_inline(&mut self) {
        let function = self.function();
        self.scopes[function as usize].is_closed = false;
    }

    pub(super) fn used(&mut self, nodes: &[Node]) {
        for &node in nodes {
            let info = self.tape.node(node);
            if info.constant.is_none() && info.scope != self.scope() {
                self.reach(info.scope, "a value");
            }
        }
    }

    pub(super) fn push(&mut self, statement: Statement) {
        use Statement::*;
        let size = self.tape.inlined_size(&statement);
        let is_light = match statement {
            Op { op, .. } => is_cheap(op),
            Declare(..) | Get(..) | Set(..) | Jump(_) | If(..) => true,
            _ => false,
        };
        let cost = match statement {
            Op { op: roundonce_ir::Op::Math(..), .. } | Lerp { .. } => MATH_COST,
            _ => 1,
        };
        self.clock += 1;
        let block = self.block();
        block.size = block.size.saturating_add(size);
        block.cost = block.cost.saturating_add(cost);
        block.needs_branch |= !is_light;
        match statement {
            Set(variable, _) => block.assigned.push(variable),
            Jump(flag) => block.assigned.extend([LIVE, flag]),
            Check { .. } | Host { .. } => block.assigned.push(SOUND),
            _ => {}
        }
        block.statements.push(statement);
    }

    /// Notes what a block within the current one does.
    fn enclose(&mut self, depth: usize, cost: usize, assigned: &[VariableId]) {
        let block = self.block();
        block.depth = block.depth.max(depth + 1);
        block.cost = block.cost.saturating_add(cost);
        block.assigned.extend(assigned);
    }

    pub(super) fn node(&mut self, ty: DType) -> Node {
        let scope = self.scope();
        self.tape.nodes.push(NodeInfo { ty, scope, constant: None, below: None });
        Node(self.tape.nodes.len() as u32 - 1)
    }

    pub(super) fn constant(&mut self, ty: DType, bits: u64) -> Node {
        let node = self.node(ty);
        self.tape.nodes[node.0 as usize].constant = Some(bits);
        node
    }

    /// Records a statement that defines one new node.
    pub(super) fn define(&mut self, ty: DType, statement: impl FnOnce(Node) -> Statement) -> Node {
        let result = self.node(ty);
        self.push(statement(result));
        result
    }

    pub(super) fn op(&mut self, op: Op, operands: &[Node]) -> Node {
        self.used(operands);
        let last = operands[operands.len() - 1];
        let ty = op.result_type(self.tape.node(last).ty).expect("Rust checked the types");
        let args = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(last));
        let result = self.define(ty, |result| Statement::Op { op, args, result });
        if is_index(ty) {
            self.neighbours.note_operation(
                result,
                op,
                &args.map(|it| (it, self.tape.node(it).constant)),
            );
        }
        result
    }

    /// Applies an operation to a node and an integer of its type.
    pub(super) fn op_with(&mut self, op: Op, node: Node, number: usize) -> Node {
        let constant = self.constant(self.tape.node(node).ty, number as u64);
        self.op(op, &[node, constant])
    }

    fn variable(&mut self, ty: DType, last_read: usize) -> VariableId {
        let (scope, home) = (self.scope(), self.current().home);
        self.tape.variables.push(Variable { ty, scope, home, last_read });
        self.tape.variables.len() - 1
    }

    /// Declares consecutive variables, and returns the first.
    pub(super) fn declare(&mut self, values: &[Node]) -> VariableId {
        self.used(values);
        let first = self.tape.variables.len();
        for &value in values {
            let variable = self.variable(self.tape.node(value).ty, 0);
            self.push(Statement::Declare(variable, value));
        }
        first
    }

    /// Declares the results of the current block, and returns the first.
    pub(super) fn declare_results(&mut self, types: &[DType]) -> VariableId {
        let first = self.tape.variables.len();
        self.block().results = types.iter().map(|&ty| self.variable(ty, usize::MAX)).collect();
        first
    }

    pub(super) fn get(&mut self, variable: VariableId) -> Node {
        let Variable { ty, scope, last_read, .. } = self.tape.variables[variable];
        self.reach(scope, "a variable");
        // Another function reads it whenever that is called.
        let is_own = self.scopes[scope as usize].function == self.function();
        let now = if is_own { self.clock } else { usize::MAX };
        self.tape.variables[variable].last_read = last_read.max(now);
        self.define(ty, |result| Statement::Get(variable, result))
    }

    /// Sets consecutive variables.
    pub(super) fn set(&mut self, first: VariableId, values: &[Node]) {
        self.used(values);
        for (variable, &value) in (first..).zip(values) {
            self.reach(self.tape.variables[variable].scope, "a variable");
            self.push(Statement::Set(variable, value));
        }
    }

    /// Records a `break`, whose flag is [`LOOPING`], or a `continue`, whose flag is [`LIVE`].
    pub(super) fn leave_round(&mut self, flag: VariableId, name: &str, at: &Location<'_>) {
        if self.scopes[self.current().home as usize].role != Role::LoopBody {
            let message = format!("the `{name}` at {at} is not in the body of a loop");
            return self.fail(Error::new(ErrorKind::Value, message));
        }
        self.block().continues |= flag == LIVE;
        self.push(Statement::Jump(flag));
    }

    pub(super) fn branch(&mut self, condition: Node, arms: [Block; 2]) {
        self.used(&[condition]);
        for arm in &arms {
            self.enclose(arm.depth, arm.cost, &arm.assigned);
            self.block().needs_branch |= arm.needs_branch;
            self.block().continues |= arm.continues;
        }
        self.push(Statement::If(condition, Box::new(arms)));
    }

    pub(super) fn repeat(&mut self, header: Header, body: Block) {
        let (mut rounds, mut depth, mut cost) = (USUAL_ROUNDS, body.depth, body.cost);
        let mut carried = body.assigned.clone();
        match header {
            Header::Forever => {}
            Header::While(ref test) => {
                carried = union(&carried, &test.assigned);
                (depth, cost) = (depth.max(test.depth), cost.saturating_add(test.cost));
            }
            Header::Counted { start, end, .. } => {
                self.used(&[start, end]);
                if let [Some(start), Some(end)] = [start, end].map(|n| self.tape.node(n).constant) {
                    rounds = end.abs_diff(start).min(1 << 20) as usize;
                }
            }
        }
        carried.retain(|&id| id != LIVE && id != LOOPING);
        self.enclose(depth, cost.saturating_mul(rounds), &carried);
        if carried.contains(&RUNNING) {
            self.block().assigned.push(LIVE);
        }
        let (home, end) = (self.current().home, self.clock);
        self.push(Statement::Loop(Box::new(Loop { header, body, carried, home, end })));
    }

    pub(super) fn define_function(&mut self, params: Nodes, body: Block) -> usize {
        let is_closed = self.scopes[body.scope as usize].is_closed;
        self.tape.functions.push(Function {
            params,
            body,
            scope: self.scope(),
            is_closed,
            calls: 0,
        });
        self.tape.functions.len() - 1
    }

    pub(super) fn call(&mut self, function: usize, args: Nodes) -> Nodes {
        self.used(&args);
        self.tape.functions[function].calls += 1;
        let Function { body, scope, is_closed, .. } = &self.tape.functions[function];
        let (scope, is_closed, depth, cost) = (*scope, *is_closed, body.depth, body.cost);
        let types: Vec<_> = body.results.iter().map(|&id| self.tape.variables[id].ty).collect();
        let assigned: Vec<_> = body.assigned.iter().copied().filter(|&id| id >= SOUND).collect();
        if !is_closed {
            self.reach(scope, "a function");
            self.keep_inline();
        }
        self.enclose(depth, cost, &assigned);
        let results: Nodes = types.into_iter().map(|ty| self.node(ty)).collect();
        self.push(Statement::Call { function, args, results: results.clone() });
        results
    }
}

/// Whether a value of this type can stand for an index without changing its bits.
pub(super) fn is_index(ty: DType) -> bool {
    matches!(ty, DType::U32 | DType::I32)
}

/// Whether an operation costs less than a branch around it, on any type.
fn is_cheap(op: Op) -> bool {
    use Op::*;
    match op {
        Add(_) | Sub(_) | Mul(_) | Fma(_) => op.arithmetic_rounding() == Some(Default::default()),
        MulAdd | Neg | Abs | Min | Max | MinNumber | MaxNumber | Select | Cast(..) => true,
        Eq | Ne | Lt | Le | Gt | Ge | Not | And | Or | Xor | Shl | Shr | Bitcast(_) => true,
        _ => false,
    }
}
