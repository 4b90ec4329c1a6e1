//! Sums of prefixes, of windows and of groups, along one axis.
//!
//! The elements that differ only on that axis are a *line*. The stage's map gives the terms of a bundle
//! of lines, a chunk at a time. The host adds them up, since each sum depends on the one before, in two
//! words that know their own error. A kernel rounds those, and what stays in doubt is added again exactly.

mod groups;
mod reading;
mod running;
mod scans;
mod sharing;

pub(crate) use reading::Sweeping;
