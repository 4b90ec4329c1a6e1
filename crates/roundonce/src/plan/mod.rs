//! A graph with types, cut into stages: arithmetic on weak numbers, any stages that reduce or
//! rearrange, and then a map over the elements.

mod arrangement;
mod contraction;
mod cut;
mod map;
pub(crate) mod parts;
mod product;
mod prologue;
mod promote;
mod reduction;
mod stage;
mod typing;
mod view;
pub(crate) mod weak;

pub use arrangement::{Arrangement, Part, Window};
pub use contraction::Contraction;
pub(crate) use contraction::Subscript;
pub(crate) use map::{Map, Node, NodeId};
pub use promote::promote;
pub use reduction::Sweep;
pub(crate) use reduction::{Extents, Fold, Moments, Quantile, Reduction, Statistic};
pub(crate) use stage::{Input, Plan, Stage, Work};
pub use typing::Storage;
pub(crate) use typing::{Rules, plan};
pub(crate) use view::{View, checked_index};
