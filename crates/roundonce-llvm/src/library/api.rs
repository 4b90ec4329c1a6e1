//! The part of LLVM's C interface that we call. It is the same from version 15 on.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// Any of LLVM's objects.
pub(super) type Ref = *mut c_void;
pub(super) type Text = *const c_char;
/// Text that the receiver must dispose of.
pub(super) type Message = *mut c_char;

macro_rules! api {
    ($(fn $name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl Api {
            /// Fails with the name of a missing function.
            ///
            /// # Safety
            /// The library is LLVM, and stays loaded while the result is used.
            pub unsafe fn find(library: &libloading::Library) -> Result<Self, &'static str> {
                // SAFETY: the types are those of LLVM's headers.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)*
                    })
                }
            }
        }
    };
}

api! {
    fn LLVMDisposeMessage(Message);
    fn LLVMGetErrorMessage(Ref) -> Message;
    fn LLVMDisposeErrorMessage(Message);
    fn LLVMGetHostCPUName() -> Message;
    fn LLVMGetHostCPUFeatures() -> Message;

    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(Ref);
    fn LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, *mut c_void), *mut c_void);
    fn LLVMGetDiagInfoSeverity(Ref) -> c_int;
    fn LLVMGetDiagInfoDescription(Ref) -> Message;

    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> *const u8;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(Ref);

    fn LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> c_int;
    fn LLVMVerifyModule(Ref, c_int, *mut Message) -> c_int;
    fn LLVMSetTarget(Ref, Text);
    fn LLVMSetModuleDataLayout(Ref, Ref);
    fn LLVMDisposeModule(Ref);

    fn LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> c_int;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMCreateTargetDataLayout(Ref) -> Ref;
    fn LLVMDisposeTargetData(Ref);
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> c_int;
    fn LLVMDisposeTargetMachine(Ref);

    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMPassBuilderOptionsSetLoopVectorization(Ref, c_int);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMDisposePassBuilderOptions(Ref);

    fn LLVMCreateBinary(Ref, Ref, *mut Message) -> Ref;
    fn LLVMDisposeBinary(Ref);
    fn LLVMObjectFileCopySectionIterator(Ref) -> Ref;
    fn LLVMObjectFileIsSectionIteratorAtEnd(Ref, Ref) -> c_int;
    fn LLVMMoveToContainingSection(Ref, Ref);
    fn LLVMDisposeSectionIterator(Ref);
    fn LLVMObjectFileCopySymbolIterator(Ref) -> Ref;
    fn LLVMObjectFileIsSymbolIteratorAtEnd(Ref, Ref) -> c_int;
    fn LLVMMoveToNextSymbol(Ref);
    fn LLVMGetSymbolName(Ref) -> Text;
    fn LLVMDisposeSymbolIterator(Ref);

    fn LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(Ref) -> Ref;
    fn LLVMOrcCreateLLJITBuilder() -> Ref;
    fn LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(Ref, Ref);
    fn LLVMOrcCreateLLJIT(*mut Ref, Ref) -> Ref;
    fn LLVMOrcLLJITGetMainJITDylib(Ref) -> Ref;
    fn LLVMOrcLLJITAddObjectFile(Ref, Ref, Ref) -> Ref;
    fn LLVMOrcLLJITLookup(Ref, *mut u64, Text) -> Ref;
    fn LLVMOrcDisposeLLJIT(Ref) -> Ref;
}

/// The major version, or nothing if it is below 15 or the library is not LLVM.
///
/// # Safety
/// Symbols with LLVM's names are LLVM's.
pub(super) unsafe fn major_version(library: &libloading::Library) -> Option<u32> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    // SAFETY: that is the type in LLVM's header. The other function is not called.
    unsafe {
        let Ok(get) = library.get::<GetVersion>("LLVMGetVersion") else {
            // Version 16 brought the function above, and 15 this one.
            return library.get::<Ref>("LLVMContextSetOpaquePointers").ok().map(|_| 15);
        };
        let [mut major, mut minor, mut patch] = [0; 3];
        get(&mut major, &mut minor, &mut patch);
        Some(major)
    }
}

/// Registers each of our targets that the library was built with.
///
/// # Safety
/// The library is LLVM, and no other thread is using it.
pub(super) unsafe fn register_targets(library: &libloading::Library) {
    for target in ["X86", "AArch64", "RISCV", "AMDGPU"] {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
            let name = format!("LLVMInitialize{target}{part}");
            // SAFETY: these functions take and return nothing.
            unsafe {
                if let Ok(register) = library.get::<unsafe extern "C" fn()>(name.as_str()) {
                    register();
                }
            }
        }
    }
}
