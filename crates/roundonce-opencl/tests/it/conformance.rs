//! The conformance suite on a device. `CHECK_WITHOUT=f64` runs it as if the device had no f64.

use crate::device;
use roundonce_check::{BUFFER_LENGTH, Executable, Fault, Module, Part, Suite};
use roundonce_ir::{DType, Param, Role};
use roundonce_opencl::{Abilities, Ability, Argument, Buffer, Error, Routine};
use roundonce_opencl_c::{Code, Passing};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

struct OnHost(Arc<Routine>, Vec<Param>);

impl Executable for OnHost {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _: bool) -> Result<(), Fault> {
        let context = device().context();
        let mover = |first: *mut u8, size: usize, is_inward: bool| {
            move |range: Range<usize>, packed: *mut u8| {
                let own = first.wrapping_add(range.start * size);
                let (from, to) = if is_inward { (own, packed) } else { (packed, own) };
                // SAFETY: the range lies within the array, and the device gives room for it.
                unsafe { to.copy_from_nonoverlapping(from, range.len() * size) }
            }
        };
        let pairs = || args.iter().copied().zip(self.1.iter().copied());
        let movers = pairs().map(|(first, it)| mover(first, it.ty.size(), it.role == Role::Input));
        let movers = Vec::from_iter(movers);
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for ((first, Param { role, ty }), transfer) in pairs().zip(&movers) {
            arguments.push(match role {
                Role::Scalar => {
                    let mut bytes = [0; 8];
                    mover(first, ty.size(), true)(0..1, bytes.as_mut_ptr());
                    Argument::Scalar(u64::from_le_bytes(bytes))
                }
                Role::Buffer => {
                    let bytes = BUFFER_LENGTH * ty.size();
                    let buffer = Buffer::new(context, bytes)?;
                    let address = buffer.address();
                    context.upload(address, bytes, &mover(first, 1, true))?;
                    buffers.push((buffer, first, bytes));
                    Argument::Packed(address)
                }
                _ => Argument::Host(transfer),
            });
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.launch(&arguments, count)? };
        for (buffer, first, bytes) in buffers {
            context.download(buffer.address(), bytes, &mover(first, 1, false))?;
        }
        Ok(())
    }
}

fn abilities() -> Abilities {
    let withheld = std::env::var("CHECK_WITHOUT").ok().map(|name| DType::from_name(&name).unwrap());
    let withheld =
        withheld.into_iter().flat_map(|ty| [Ability::Arithmetic(ty), Ability::Casts(ty)]);
    Abilities::without(device().shortcomings().iter().map(|it| it.ability).chain(withheld))
}

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    let routine = load(module, fused).map_err(|error| error.to_string())?;
    Ok(Box::new(OnHost(routine, module.params.clone())))
}

/// Many tests differ only in a rounding mode or a sign that the source does not show, and a driver
/// takes far longer to compile a kernel than to run it.
fn load(module: &Module, fused: bool) -> Result<Arc<Routine>, Error> {
    static RECENT: Mutex<VecDeque<(String, Arc<Routine>)>> = Mutex::new(VecDeque::new());
    let abilities = abilities();
    let source = Code::compile(module, fused, &abilities)?.source("run", Passing::Offsets);
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, routine)) = recent.iter().find(|(known, _)| *known == source) {
        return Ok(Arc::clone(routine));
    }
    let routine = Arc::new(Routine::load(device().context(), module, fused, &abilities)?);
    recent.truncate(200);
    recent.push_front((source, Arc::clone(&routine)));
    Ok(routine)
}

macro_rules! parts {
    ($($test:ident $part:ident),*) => {$(
        #[test]
        #[ignore = "needs OpenCL"]
        fn $test() {
            Suite::from_env(&backend).run(Part::$part).assert_passed();
        }
    )*};
}
parts!(files Files, operations Operations, scalars Scalars, constants Constants, layouts Layouts,
    programs Programs, memory Memory);

#[test]
#[ignore = "needs OpenCL"]
fn math() {
    Suite::from_env(&backend).math_samples().assert_passed();
}

#[test]
#[ignore = "needs OpenCL, and a folder of vector files in VECTORS"]
fn vectors() {
    Suite::from_env(&backend).vector_files().assert_passed();
}
