//! A kernel as it was recorded: scalar statements on mutable variables, before SSA.

use roundonce_ir::{Array, DType, Local, Op, Param, ParamId, Update};
use smallvec::SmallVec;

/// A constant, or the result of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub(super) u32);

/// A short list of nodes, such as the lanes of a vector.
pub type Nodes = SmallVec<[Node; 4]>;

/// One of [`Tape::variables`].
pub(super) type VariableId = usize;

/// Blocks are numbered in the order in which they open.
pub(super) type ScopeId = u32;

/// The first variables are flags that stand in for jumps. This one is false from any jump until
/// the place where it lands.
pub(super) const LIVE: VariableId = 0;
/// False after a `break` from the innermost loop.
pub(super) const LOOPING: VariableId = 1;
/// False after a `return` from the innermost function.
pub(super) const RUNNING: VariableId = 2;
/// False after a failed check or host call, which ends every loop.
pub(super) const SOUND: VariableId = 3;
pub(super) const FLAGS: usize = 4;

/// The low bits of a fault word that number the array. The next ones number the check.
pub(super) const ARRAY_BITS: u32 = 12;
/// The most statements after inlining, so that the number of a check fits its fault word.
pub(super) const MOST_STATEMENTS: usize = 1 << (32 - ARRAY_BITS);

#[derive(Default)]
pub(super) struct Tape {
    pub params: Vec<Param>,
    pub locals: Vec<Local>,
    pub nodes: Vec<NodeInfo>,
    pub variables: Vec<Variable>,
    /// Each calls only earlier ones.
    pub functions: Vec<Function>,
    pub kernel: Block,
    /// The `u64` buffer that takes the least fault word, and the invocation's number.
    pub fault: Option<(ParamId, Node)>,
    /// The host function that tells whether none of the others has panicked.
    pub no_panic: Option<ParamId>,
}

#[derive(Clone, Copy)]
pub(super) struct NodeInfo {
    pub ty: DType,
    pub scope: ScopeId,
    pub constant: Option<u64>,
    /// For a loop's counter, the end of its range.
    pub below: Option<Node>,
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub ty: DType,
    pub scope: ScopeId,
    /// The innermost loop or function around its declaration.
    pub home: ScopeId,
    /// When it was last read, by the recorder's clock.
    pub last_read: usize,
}

pub(super) enum Statement {
    Op {
        op: Op,
        args: [Node; 3],
        result: Node,
    },
    /// Its operands may be wider than its result.
    Lerp {
        args: [Node; 3],
        result: Node,
    },
    Index(Node),
    Load(ParamId, Node),
    Store(ParamId, Node),
    Declare(VariableId, Node),
    Get(VariableId, Node),
    Set(VariableId, Node),
    Check {
        array: usize,
        in_bounds: Node,
    },
    Read {
        array: Array,
        in_bounds: Node,
        index: Node,
        result: Node,
    },
    Write {
        array: Array,
        update: Option<Update>,
        in_bounds: Node,
        index: Node,
        value: Node,
    },
    Host {
        function: ParamId,
        args: Nodes,
        result: Node,
    },
    /// Clears [`LIVE`] and this flag.
    Jump(VariableId),
    If(Node, Box<[Block; 2]>),
    Loop(Box<Loop>),
    Call {
        function: usize,
        args: Nodes,
        results: Nodes,
    },
}

#[derive(Default)]
pub(super) struct Block {
    pub statements: Vec<Statement>,
    pub scope: ScopeId,
    /// Its own variables that its owner reads at its end. They start at zero.
    pub results: Vec<VariableId>,
    /// The flags and outer variables that it may change, in order.
    pub assigned: Vec<VariableId>,
    /// The count of statements, with every function inlined.
    pub size: usize,
    /// A guess at how many operations run.
    pub cost: usize,
    pub depth: usize,
    /// Whether it has anything that must not run, or is too slow to run, just in case.
    pub needs_branch: bool,
    /// Whether it has a `continue` of the loop around it.
    pub continues: bool,
}

pub(super) struct Loop {
    pub header: Header,
    pub body: Block,
    /// What the header and the body change, save for the flags that end with a round.
    pub carried: Vec<VariableId>,
    /// The innermost loop or function around it.
    pub home: ScopeId,
    /// When it ends, by the recorder's clock.
    pub end: usize,
}

pub(super) enum Header {
    Forever,
    /// The block's one result is the condition.
    While(Block),
    Counted {
        counter: Node,
        start: Node,
        end: Node,
    },
}

pub(super) struct Function {
    pub params: Nodes,
    pub body: Block,
    /// The block that defines it.
    pub scope: ScopeId,
    /// Whether it uses nothing but its arguments.
    pub is_closed: bool,
    pub calls: usize,
}

impl Function {
    /// A call passes its values through memory, so only a large body is worth sharing.
    pub fn is_inlined(&self) -> bool {
        !self.is_closed || self.calls < 2 || self.body.size < 512
    }
}

impl Tape {
    pub fn node(&self, node: Node) -> NodeInfo {
        self.nodes[node.0 as usize]
    }

    /// The count of statements in one, where a call counts as `callee` says.
    pub fn size(
        statement: &Statement,
        block: impl Fn(&Block) -> usize,
        callee: impl Fn(usize) -> usize,
    ) -> usize {
        let inner = match statement {
            Statement::If(_, arms) => block(&arms[0]).saturating_add(block(&arms[1])),
            Statement::Loop(repeated) => match &repeated.header {
                Header::While(test) => {
                    block(test).saturating_mul(2).saturating_add(block(&repeated.body))
                }
                _ => block(&repeated.body),
            },
            Statement::Call { function, .. } => callee(*function),
            _ => 0,
        };
        inner.saturating_add(1)
    }

    /// The size of a statement with every function inlined.
    pub fn inlined_size(&self, statement: &Statement) -> usize {
        Self::size(statement, |block| block.size, |callee| self.functions[callee].body.size)
    }

    /// How many statements the conversion to SSA will visit.
    pub fn lowered_size(&self) -> usize {
        fn count(block: &Block, calls: &[usize]) -> usize {
            let size = |statement| Tape::size(statement, |b| count(b, calls), |f| calls[f]);
            block.statements.iter().map(size).fold(0, usize::saturating_add)
        }
        let (mut calls, mut shared) = (Vec::new(), 0_usize);
        for function in &self.functions {
            let size = count(&function.body, &calls);
            calls.push(if function.is_inlined() { size } else { 0 });
            shared = shared.saturating_add(if function.is_inlined() { 0 } else { size });
        }
        shared.saturating_add(count(&self.kernel, &calls))
    }
}

/// The variables in either list, in order.
pub(super) fn union(first: &[VariableId], second: &[VariableId]) -> Vec<VariableId> {
    let mut both = [first, second].concat();
    both.sort();
    both.dedup();
    both
}
