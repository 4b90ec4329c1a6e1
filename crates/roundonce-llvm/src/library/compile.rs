//! From text IR to optimised machine code, for any target.

use super::api::Ref;
use super::{Library, Owned, SOURCE_NAME, c_string};
use crate::Error;
use roundonce_ir::float_state;
use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

/// What `llc` takes as `-mtriple`, `-mcpu` and `-mattr`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub triple: String,
    pub cpu: String,
    pub features: String,
}

/// With the values of `LLVMCodeGenFileType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Assembly = 0,
    Object = 1,
}

impl Target {
    /// Optimises a module fully, and compiles it to position-independent code. An object that
    /// would need a symbol from elsewhere is an error.
    pub fn compile(&self, text: &str, output: Output) -> Result<Vec<u8>, Error> {
        let library = Library::get()?;
        float_state::with_default(|| library.compile(self, text, output))
    }
}

/// Where a context's errors go. Without a handler, LLVM would print them and end the process.
struct Diagnostics<'a> {
    library: &'a Library,
    errors: RefCell<Vec<String>>,
}

unsafe extern "C" fn note_diagnostic(info: Ref, diagnostics: *mut c_void) {
    const ERROR: i32 = 0;
    // SAFETY: LLVM passes a live diagnostic, and the pointer that outlives its context.
    unsafe {
        let Diagnostics { library, errors } = &*diagnostics.cast::<Diagnostics>();
        if (library.api.LLVMGetDiagInfoSeverity)(info) == ERROR {
            errors.borrow_mut().push(library.take((library.api.LLVMGetDiagInfoDescription)(info)));
        }
    }
}

impl Library {
    pub(super) fn target_machine(&self, target: &Target) -> Result<Owned, Error> {
        const AGGRESSIVE: i32 = 3;
        const POSITION_INDEPENDENT: i32 = 2;
        const DEFAULT_CODE_MODEL: i32 = 0;
        let features = match self.version {
            18 => &target.features.replace("unaligned-scalar-mem", "fast-unaligned-access"),
            _ => &target.features,
        };
        let (triple, cpu) = (c_string(&target.triple)?, c_string(&target.cpu)?);
        let (features, api, mut found) = (c_string(features)?, &self.api, null_mut());
        // SAFETY: the strings outlive the calls, and the target is used only if it was found.
        unsafe {
            self.attempt("find the target", |message| {
                (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut found, message)
            })?;
            let machine = (api.LLVMCreateTargetMachine)(
                found,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                AGGRESSIVE,
                POSITION_INDEPENDENT,
                DEFAULT_CODE_MODEL,
            );
            self.attempt("set up the target", |_| machine.is_null().into())?;
            Ok(Owned(machine, api.LLVMDisposeTargetMachine))
        }
    }

    fn compile(&self, target: &Target, text: &str, output: Output) -> Result<Vec<u8>, Error> {
        const RETURN_STATUS: i32 = 2;
        let (api, machine) = (&self.api, self.target_machine(target)?);
        let diagnostics = Diagnostics { library: self, errors: RefCell::default() };
        // SAFETY: every object belongs to this call alone, and is dropped before those that it
        // refers to. Parsing takes over its buffer.
        unsafe {
            let context = Owned((api.LLVMContextCreate)(), api.LLVMContextDispose);
            let sink = (&raw const diagnostics).cast_mut().cast();
            (api.LLVMContextSetDiagnosticHandler)(context.0, note_diagnostic, sink);

            let mut module = Owned(null_mut(), api.LLVMDisposeModule);
            self.attempt("read the kernel", |message| {
                let source = self.buffer(text.as_bytes());
                (api.LLVMParseIRInContext)(context.0, source, &mut module.0, message)
            })?;
            let layout =
                Owned((api.LLVMCreateTargetDataLayout)(machine.0), api.LLVMDisposeTargetData);
            (api.LLVMSetTarget)(module.0, c_string(&target.triple)?.as_ptr());
            (api.LLVMSetModuleDataLayout)(module.0, layout.0);
            self.attempt("verify the kernel", |message| {
                (api.LLVMVerifyModule)(module.0, RETURN_STATUS, message)
            })?;

            let options =
                Owned((api.LLVMCreatePassBuilderOptions)(), api.LLVMDisposePassBuilderOptions);
            // The text has its vectors already, and only of operations that are safe in them.
            (api.LLVMPassBuilderOptionsSetLoopVectorization)(options.0, 0);
            let outcome =
                (api.LLVMRunPasses)(module.0, c"default<O3>".as_ptr(), machine.0, options.0);
            self.check("optimise the kernel", outcome)?;

            let (step, mut code) =
                ("compile the kernel", Owned(null_mut(), api.LLVMDisposeMemoryBuffer));
            self.attempt(step, |message| {
                let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
                emit(machine.0, module.0, output as i32, message, &mut code.0)
            })?;
            let mut errors = diagnostics.errors.take();
            if errors.is_empty() && output == Output::Object {
                let missing = self.undefined_symbols(&code)?;
                errors.extend(missing.iter().map(|name| format!("the code would call {name}")));
            }
            if !errors.is_empty() {
                return Err(Error::Refused { step, message: errors.join("; ") });
            }
            let (start, size) = ((api.LLVMGetBufferStart)(code.0), (api.LLVMGetBufferSize)(code.0));
            Ok(std::slice::from_raw_parts(start, size).to_vec())
        }
    }

    /// # Safety
    /// `object` is a memory buffer.
    unsafe fn undefined_symbols(&self, object: &Owned) -> Result<Vec<String>, Error> {
        let (api, mut names) = (&self.api, Vec::new());
        // SAFETY: the iterators are dropped before the binary, and are not used at their ends.
        unsafe {
            let mut binary = Owned(null_mut(), api.LLVMDisposeBinary);
            self.attempt("read its own object", |message| {
                binary.0 = (api.LLVMCreateBinary)(object.0, null_mut(), message);
                binary.0.is_null().into()
            })?;
            let symbol = (api.LLVMObjectFileCopySymbolIterator)(binary.0);
            let symbol = Owned(symbol, api.LLVMDisposeSymbolIterator);
            let section = (api.LLVMObjectFileCopySectionIterator)(binary.0);
            let section = Owned(section, api.LLVMDisposeSectionIterator);
            while !symbol.0.is_null()
                && (api.LLVMObjectFileIsSymbolIteratorAtEnd)(binary.0, symbol.0) == 0
            {
                (api.LLVMMoveToContainingSection)(section.0, symbol.0);
                if (api.LLVMObjectFileIsSectionIteratorAtEnd)(binary.0, section.0) != 0 {
                    let name = CStr::from_ptr((api.LLVMGetSymbolName)(symbol.0));
                    // The source's name lies in no section either. Nor do the register counts that
                    // LLVM records for AMD GPUs, whose names have a dot.
                    if name != SOURCE_NAME && !name.is_empty() && !name.to_bytes().contains(&b'.') {
                        names.push(name.to_string_lossy().into_owned());
                    }
                }
                (api.LLVMMoveToNextSymbol)(symbol.0);
            }
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::Output;
    use crate::Machine;

    fn refusal(instruction: &str) -> String {
        let text = format!("define float @f(float %x) {{\n%y = {instruction}\nret float %y\n}}");
        Machine::x86_64().target().compile(&text, Output::Object).unwrap_err().to_string()
    }

    #[test]
    #[ignore = "needs LLVM"]
    fn what_goes_wrong_in_llvm_is_an_error() {
        assert!(refusal("frem float %x, 3.0").ends_with("the code would call fmodf"));
        assert!(refusal("fadd float %y, %x").starts_with("LLVM cannot verify"));
        assert!(refusal(r#"call float asm "nonsense", "=x"()"#).contains("nonsense"));
    }
}
