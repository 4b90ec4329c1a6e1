//! Ties the quick oracle and the recorded files to MPFR.

use crate::format::Format;
use crate::library::{Path, Tested};
use crate::{double, oracle, precise, record, sweep};
use roundonce_check::math::{BLOCK, Operands, Subject};
use roundonce_ir::{DType, Math};

fn by_mpfr(subject: Subject, args: &[u64]) -> u64 {
    if subject.ty == DType::F64 {
        return double::by_mpfr(
            subject.function,
            [args[0], args[args.len() - 1]].map(f64::from_bits),
        );
    }
    let values = record::decode(subject, &subject.pack(args));
    precise::rounded(subject.function, Format::of(subject.ty), values).into()
}

#[test]
fn the_recorded_samples_are_the_oracles() {
    for subject in Subject::all() {
        let recorded = subject.recorded().expect("a digest");
        assert_eq!(recorded.sample, record::sample_digest(subject), "{subject}");
        if subject.blocks() == Some(1) {
            assert_eq!(recorded.all, Some(recorded.sample), "{subject}");
        }
    }
}

#[test]
fn the_recorded_cases_are_those_of_mpfr_and_of_the_quick_oracle() {
    let cases: Vec<_> = Subject::all().flat_map(Subject::hard_cases).collect();
    assert!(cases.len() > 300);
    for case in cases {
        let (args, mut quick) = (case.subject.pack(&case.args), vec![0; case.subject.words()]);
        oracle::each(case.subject, args.split_at(quick.len()).into(), &mut quick);
        let quick = case.subject.unpack(&quick);
        assert_eq!([by_mpfr(case.subject, &case.args), quick[0]], [case.result; 2], "{case:x?}");
    }
}

#[test]
fn the_quick_oracle_agrees_with_mpfr() {
    let mut compared = 0;
    for subject in Subject::all() {
        let operands = subject.sample();
        let mut results = vec![0; operands[0].len()];
        oracle::each(subject, [&operands[0], &operands[1]], &mut results);
        let operands = operands.map(|column| subject.unpack(&column));
        let results = subject.unpack(&results);
        for i in (0..results.len()).step_by(31) {
            let args: Vec<u64> =
                operands.iter().filter_map(|column| column.get(i).copied()).collect();
            assert_eq!(results[i], by_mpfr(subject, &args), "{subject}{args:x?}");
            compared += 1;
        }
    }
    assert_eq!(compared, 33 * (3 * 2115 + 529));
}

#[test]
fn a_power_just_above_half_the_least_number_is_not_zero() {
    // By mpmath at 400 bits, each exceeds 2^-1075 by less than a part in 10^18.
    let rows = [
        [0x401f_5e53_f35a_be0b, 0xc076_9cd2_9c18_92c0],
        [0x3fec_d856_88f1_7c77, 0x40bc_0ac4_e590_22f5],
        [0x3fef_ffff_8bb8_9406, 0x41e9_a1f1_e4b2_1b88],
        [0x3ffb_125b_e6f4_e769, 0xc096_237b_6103_e00b],
        [0x3ff0_0000_0000_12a2, 0xc303_fec4_b6a0_23f6],
    ]
    .map(|args| args.map(f64::from_bits));
    assert_eq!(rows.map(|args| double::quick(Math::Pow, args)), [1; 5]);
    let subject =
        Subject::all().find(|it| (it.function, it.ty) == (Math::Pow, DType::F64)).unwrap();
    let (operands, least) = (double::operands(subject, &rows), subject.pack(&[1; 5]));
    for path in Path::ALL {
        let wrong = Tested::new(subject, path).count_wrong(&operands, &least, &mut least.clone());
        assert_eq!(wrong, 0, "{path}");
    }
}

#[test]
fn monotonicity_changes_no_result() {
    for subject in Subject::all().filter(|subject| subject.blocks() > Some(1)) {
        // Zeros, the ends of straight parts, ones, the minima of silu and gelu, saturation and infinities.
        for block in [
            0, 0x8000, 0x3300, 0xb97f, 0x4200, 0x3f80, 0xbf80, 0xbfa3, 0xbf40, 0x4110, 0xc2cf,
            0x7f80, 0xff80,
        ] {
            let mut operands = Operands::default();
            subject.append_block(block, &mut operands);
            let [mut quick, mut plain] = [vec![0; BLOCK], vec![0; BLOCK]];
            oracle::block(subject, &operands, &mut quick);
            oracle::each(subject, [&operands[0], &operands[1]], &mut plain);
            assert!(quick == plain, "{subject}, block {block:x}");
        }
    }
}

#[test]
fn the_library_is_right_on_exact_and_halfway_pairs() {
    for subject in
        Subject::all().filter(|subject| subject.ty == DType::F32 && subject.blocks().is_none())
    {
        for path in Path::ALL {
            let tally = sweep::constructed(&Tested::new(subject, path));
            assert!(tally.inputs > 50_000 && tally.wrong == 0, "{subject}, {path}");
        }
    }
}
