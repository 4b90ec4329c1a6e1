//! Runs the text of a GPU's kernel on this CPU, one thread after another. That checks the lowering,
//! the text and the entry, but not what LLVM makes of them for a GPU.

use super::{Chip, Code, TRIPLE};
use crate::Machine;
use crate::library::{Linked, Output};
use crate::writer::list;
use roundonce_check::{Part, Report, Suite};
use roundonce_ir::{Builder, DType, Executable, Fault, Module, Op, Param, Role, float_state};

/// Seven threads in groups of three, so that the last group is partial.
const THREADS: u32 = 7;
const GROUP_SIZE: u32 = 3;

const HALF_FMA: &str = include_str!("half_fma.ll");

struct OnHost {
    code: Linked,
    params: Vec<Param>,
    passes_table: bool,
}

fn load(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    if module.params.iter().any(|param| param.role == Role::Host) {
        return roundonce_check::reference(module, fused);
    }
    let code = Code::compile(module, fused, Chip::ALL[0]).map_err(|error| error.to_string())?;
    let mut text = code.text("kernel");
    for (gpu, cpu) in [
        (", addrspace(5)", ""),
        (" addrspace(1)", ""),
        (" addrspace(4)", ""),
        (" addrspace(5)", ""),
        (TRIPLE, ""),
        ("half asm \"\", \"=v,0\"", "half @llvm.arithmetic.fence.f16"),
        ("=v,0", "=x,0"),
        ("call i32 @llvm.amdgcn.workitem.id.x()", "freeze i32 %item"),
        ("call i32 @llvm.amdgcn.workgroup.id.x()", "freeze i32 %group"),
        ("call ptr @llvm.amdgcn.dispatch.ptr()", "freeze ptr %packet"),
        ("declare ptr @llvm.amdgcn.dispatch.ptr()", ""),
        ("call half @llvm.fma.f16", "call half @half_fma"),
        (
            "protected amdgpu_kernel void @\"kernel\"(",
            "internal void @kernel(i32 %item, i32 %group, ptr %packet, ",
        ),
    ] {
        text = text.replace(gpu, cpu);
    }
    let signature = text.split_once("ptr %packet, ").unwrap().1.split_once(')').unwrap().0;
    let arguments: Vec<_> =
        signature.split(", ").map(|each| each.split_once(' ').unwrap()).collect();
    let loads = arguments.iter().enumerate().map(|(i, (ty, name))| {
        format!("%at{i} = getelementptr i64, ptr %words, i32 {i}\n{name} = load {ty}, ptr %at{i}\n")
    });
    let fixed = "i32 %item, i32 %group, ptr %packet";
    let thread = format!(
        "define void @thread({fixed}, ptr %words) {{\n{}call void @kernel({fixed}, {})\nret void\n}}\n",
        loads.collect::<String>(),
        list(arguments.iter().map(|(ty, name)| format!("{ty} {name}"))),
    );
    let passes_table = signature.contains("%table");
    let text = text + &thread + HALF_FMA;
    let link = || {
        let machine = Machine::host()?;
        machine.target().link(&machine.target().compile(&text, Output::Object)?, "thread")
    };
    let code = link().map_err(|error| error.to_string())?;
    Ok(Box::new(OnHost { code, params: module.params.clone(), passes_table }))
}

impl Executable for OnHost {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let word = |(param, &arg): (&Param, &*mut u8)| {
            if param.role != Role::Scalar {
                return arg.expose_provenance() as u64;
            }
            // The kernel is to ignore the bits above a scalar.
            let mut bytes = [0xa5; 8];
            // SAFETY: the caller vouches for one element.
            unsafe { arg.copy_to(bytes.as_mut_ptr(), param.ty.size()) };
            u64::from_le_bytes(bytes)
        };
        let table: Vec<u64> = self.params.iter().zip(args).map(word).collect();
        let address = [table.as_ptr().expose_provenance() as u64];
        let words =
            [if self.passes_table { &address[..] } else { &table }, &[count as u64]].concat();
        // The start of an HSA dispatch packet: header, three sizes of a group, three of the grid.
        let packet = [0, GROUP_SIZE | 1 << 16, 1, THREADS, 1, 1];
        type Thread = unsafe extern "C" fn(u32, u32, *const u32, *const u64);
        // SAFETY: `load` defined a function of this type, which keeps to the arguments.
        float_state::with_default(|| unsafe {
            let thread = std::mem::transmute::<*const u8, Thread>(self.code.address());
            for i in 0..THREADS {
                thread(i % GROUP_SIZE, i / GROUP_SIZE, packet.as_ptr(), words.as_ptr());
            }
        });
        Ok(())
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_conformance_suite_passes() {
    let suite = Suite::from_env(&load);
    Part::ALL.map(|part| suite.run(part)).into_iter().sum::<Report>().assert_passed();
}

#[test]
#[ignore = "needs LLVM"]
fn many_arguments_go_in_a_table() {
    for (inputs, passes_table) in [(499, false), (500, true)] {
        let builder = Builder::new();
        let loads = (0..inputs).map(|_| builder.load(builder.input(DType::U32)));
        let sum = loads.reduce(|a, b| builder.op(Op::ADD, &[a, b])).unwrap();
        builder.store(builder.output(DType::U32), sum);
        let module = builder.finish();
        let text = Code::compile(&module, true, Chip::ALL[0]).unwrap().text("kernel");
        assert_eq!(text.contains("%table"), passes_table);

        let mut arrays: Vec<[u32; 9]> = (0..=inputs).map(|number| [number; 9]).collect();
        let args: Vec<_> = arrays.iter_mut().map(|array| array.as_mut_ptr().cast()).collect();
        // SAFETY: each array has nine elements.
        unsafe { load(&module, true).unwrap().run(&args, 9, false) }.unwrap();
        assert_eq!(arrays[inputs as usize], [inputs * (inputs - 1) / 2; 9]);
    }
}
