//! The definitions at the top of a file: tables and functions, each written once.

use crate::Abilities;
use crate::body::{Body, Form};
use crate::types::{literal, word};
use roundonce_ir::{Module, Role, Table, passes};
use std::collections::HashMap;

/// What stands for a definition's own name in its text.
pub(crate) const NAME: &str = "@";

const PROLOGUE: &str = "\
#if defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__
#error \"roundonce's results would be wrong with -cl-fast-relaxed-math or -cl-finite-math-only\"
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
";

/// A file of OpenCL C that grows by definitions.
pub struct Unit {
    pub(crate) abilities: Abilities,
    pub(crate) text: String,
    /// The name of each definition, by its text.
    names: HashMap<String, String>,
}

/// The names that the tables and functions of one module have in a unit.
#[derive(Default)]
pub(crate) struct Names {
    pub tables: Vec<String>,
    pub functions: Vec<String>,
}

impl Unit {
    /// An empty file for a device with these abilities.
    pub fn new(abilities: &Abilities) -> Self {
        Self { abilities: abilities.clone(), text: PROLOGUE.into(), names: HashMap::new() }
    }

    /// Defines a function for a module that has only inputs and one output, and gives its name.
    /// It takes the inputs in order. An f16, a bf16 or an integer passes as an unsigned integer.
    pub fn function(&mut self, module: &Module, fused: bool) -> String {
        let lowered = self.lower(module, fused);
        let names = self.declare(&lowered);
        let (mut parameters, mut result) = (Vec::new(), "void");
        for (position, param) in lowered.params.iter().enumerate() {
            match (param.role, self.abilities.c_type(param.ty)) {
                (Role::Output, ty) => result = ty,
                (_, ty) => parameters.push(format!("{ty} p{position}")),
            }
        }
        let body = Body::new(self, &lowered, &names, &lowered.kernel, Form::Function).finish("");
        self.define(format!("static inline {result} {NAME}({}) {body}", parameters.join(", ")))
    }

    /// The text of the file.
    pub fn finish(self) -> String {
        self.text
    }

    pub(crate) fn lower(&self, module: &Module, fused: bool) -> Module {
        let abilities = self.abilities.clone();
        passes::prepare(module, fused, move |op, ty| abilities.is_native(op, ty))
    }

    /// Defines what the kernel of a lowered module refers to.
    pub(crate) fn declare(&mut self, module: &Module) -> Names {
        let tables = module.tables.iter().map(|it| self.define(table(it))).collect();
        let mut names = Names { tables, functions: Vec::new() };
        for function in &module.functions {
            let text = Body::new(self, module, &names, function, Form::Function).definition();
            names.functions.push(self.define(text));
        }
        names
    }

    /// The name of the definition with this text, in which [`NAME`] stands for it.
    pub(crate) fn define(&mut self, text: String) -> String {
        let fresh = format!("roundonce_{}_", self.names.len());
        let name = self.names.entry(text).or_insert_with_key(|text| {
            self.text.extend(["\n", &text.replace(NAME, &fresh)]);
            fresh
        });
        name.clone()
    }
}

fn table(&Table { ty, ref entries }: &Table) -> String {
    let line = |entries: &[u64]| {
        let entries = entries.iter().map(|&bits| format!(" {},", literal(ty, bits)));
        format!(" {}\n", String::from_iter(entries))
    };
    let lines = String::from_iter(entries.chunks(4).map(line));
    format!("static __constant {} {NAME}[] = {{\n{lines}}};\n", word(ty))
}
