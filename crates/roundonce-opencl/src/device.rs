//! A device that has passed its self-test.

use crate::driver::check_process;
use crate::{Abilities, Context, Description, Error, Result, Routine, Shortcoming, self_test};
use roundonce_ir::Module;
use std::sync::OnceLock;

/// A device that gives right results, given only what it has the abilities for.
pub struct Device {
    context: &'static Context,
    shortcomings: Vec<Shortcoming>,
    abilities: Abilities,
}

struct Entry {
    description: Description,
    opened: OnceLock<Result<Device>>,
}

fn entries() -> Result<&'static [Entry]> {
    static ENTRIES: OnceLock<Result<Vec<Entry>>> = OnceLock::new();
    check_process()?;
    let entry = |description| Entry { description, opened: OnceLock::new() };
    let list = || Ok(Description::all()?.into_iter().map(entry).collect());
    ENTRIES.get_or_init(list).as_deref().map_err(Error::clone)
}

impl Device {
    /// The devices in the order of their numbers. None is opened.
    pub fn descriptions() -> Result<Vec<&'static Description>> {
        Ok(entries()?.iter().map(|entry| &entry.description).collect())
    }

    /// The device with this number, which the first call opens and tests.
    pub fn get(number: u32) -> Result<&'static Self> {
        let entries = entries()?;
        let absent = Error::NoDevice { number, count: entries.len() };
        let Entry { description, opened } = entries.get(number as usize).ok_or(absent)?;
        opened.get_or_init(|| Self::open(description)).as_ref().map_err(Error::clone)
    }

    fn open(description: &Description) -> Result<Self> {
        if let Some(obstacle) = &description.obstacle {
            return Err(Error::Unfit(obstacle.clone()));
        }
        let context = Context::open(description)?;
        let shortcomings = self_test::shortcomings(context)?;
        Ok(Self { context, abilities: self_test::remaining(&shortcomings), shortcomings })
    }

    /// Its memory and its queue.
    pub fn context(&self) -> &'static Context {
        self.context
    }

    /// What it lacks or gets wrong, and so is not asked to do.
    pub fn shortcomings(&self) -> &[Shortcoming] {
        &self.shortcomings
    }

    /// What it does exactly.
    pub fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    /// Compiles a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn load(&self, module: &Module, fused: bool) -> Result<Routine> {
        Routine::load(self.context, module, fused, &self.abilities)
    }
}
