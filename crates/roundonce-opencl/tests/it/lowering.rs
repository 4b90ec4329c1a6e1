//! What is left of a kernel for a device that lacks a format, on the interpreter. It needs no driver.

use roundonce_check::{Module, Part, Report, Suite, reference};
use roundonce_ir::DType;
use roundonce_opencl::{Abilities, Ability};
use roundonce_opencl_c::{Code, Passing};

fn passes_without(formats: &[DType]) {
    let abilities = Abilities::without(formats.iter().map(|&ty| Ability::Arithmetic(ty)));
    let backend = |module: &Module, fused| {
        let code = Code::compile(module, fused, &abilities).unwrap();
        let (source, lowered) = (code.source("run", Passing::Plain), code.lowered());
        for (ty, name) in [(DType::F32, "float"), (DType::F64, "double")] {
            assert!(!(formats.contains(&ty) && source.contains(name)), "{source}");
        }
        reference(lowered, fused)
    };
    let suite = Suite::from_env(&backend).without("math.");
    let report: Report = [Part::Files, Part::Operations].map(|it| suite.run(it)).into_iter().sum();
    report.assert_passed();
}

#[test]
fn software_stands_in_for_f64() {
    passes_without(&[DType::F64]);
}

#[test]
fn software_stands_in_for_every_float() {
    passes_without(&[DType::F32, DType::F64]);
}

#[test]
fn no_name_from_the_module_is_in_the_source() {
    let module = "version 1\ninput @secret_x: u32\noutput @secret_y: u32
        table @secret_table: u32 = [1, 2]
        function @secret_function (%v: u32) {\n%w = lookup @secret_table, %v\nyield %w\n}
        kernel {\n%x = load @secret_x\n%y = call @secret_function, %x\nstore @secret_y, %y\n}";
    let code = Code::compile(&module.parse().unwrap(), true, &Abilities::default()).unwrap();
    assert!(!code.source("run", Passing::Plain).contains("secret"));
}
