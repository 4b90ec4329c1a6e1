//! The executor against values worked out from the ISA manual, and against code that it must refuse.

mod blocks;
mod modules;
mod refusals;
mod support;
mod values;
