//! The oracle's record, and whether a wrong function can pass it.

use roundonce_check::math::{Extent, Subject, check, scalar};
use roundonce_ir::{Op, evaluate};

/// Other back ends meet these cases as traps, and are compared with the interpreter.
#[test]
fn the_interpreter_gives_the_oracles_hard_cases() {
    let cases: Vec<_> = Subject::all().flat_map(Subject::hard_cases).collect();
    assert!(cases.len() > 300);
    for case in cases {
        let actual = evaluate(Op::math(case.subject.function), case.subject.ty, &case.args);
        assert_eq!(actual, case.result, "{case:x?}");
    }
}

#[test]
fn one_wrong_bit_is_noticed() {
    let subject = Subject::from_name("sin.f16").unwrap();
    let hard = subject.hard_cases().next().unwrap().args[0] as u32;
    for extent in [Extent::Sample, Extent::All(&|_| ())] {
        for (input, symptom) in [(0, "digest"), (0xffff, "digest"), (hard, "gives")] {
            let report = check(subject, extent, &|operands, results| {
                scalar(subject, operands, results);
                if let Some(position) = operands[0].iter().position(|&bits| bits == input) {
                    results[position] ^= 1;
                }
                Ok(())
            });
            assert!(!report.passed() && report.to_string().contains(symptom), "{report}");
        }
    }
}

#[test]
fn a_wrong_bit_is_noticed_in_either_half_of_an_f64() {
    let subject = Subject::from_name("exp.f64").unwrap();
    let words = 2 * subject.sample_size();
    for (position, symptom) in
        [(0, "gives"), (1, "gives"), (words - 2, "digest"), (words - 1, "digest")]
    {
        let report = check(subject, Extent::Sample, &|operands, results| {
            scalar(subject, operands, results);
            if let Some(word) = results.get_mut(position) {
                *word ^= 1;
            }
            Ok(())
        });
        assert!(!report.passed() && report.to_string().contains(symptom), "{report}");
    }
}

#[test]
fn a_fault_ends_a_sweep_and_is_named() {
    let recorded = |subject: &Subject| subject.recorded().unwrap().all.is_some();
    let subject = Subject::all().filter(recorded).max_by_key(|subject| subject.blocks()).unwrap();
    let report = check(subject, Extent::All(&|_| ()), &|operands, results| {
        if results.len() > 100 {
            return Err("the device fell off".into());
        }
        scalar(subject, operands, results);
        Ok(())
    });
    assert_eq!(report.to_string(), format!("{subject}: the device fell off\n"));
}
