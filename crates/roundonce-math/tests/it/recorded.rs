use roundonce_check::Report;
use roundonce_check::math::{Extent, Subject, check, scalar};

fn run(subject: Subject, extent: Extent) -> Report {
    check(subject, extent, &|operands, results| {
        scalar(subject, operands, results);
        Ok(())
    })
}

/// The sample of a function of one 16-bit argument is all its inputs.
#[test]
fn hard_cases_and_samples() {
    let report: Report = Subject::all().map(|subject| run(subject, Extent::Sample)).sum();
    report.assert_passed();
    assert_eq!(report.results, 33 * (3 * 65_536 + 16_384));
}

#[test]
fn samples_in_the_other_modes() {
    let subjects = Subject::all().flat_map(Subject::in_other_modes);
    let report: Report = subjects.map(|subject| run(subject, Extent::Sample)).sum();
    report.assert_passed();
    assert_eq!(report.results, 33 * 4 * 4 * 4096);
}

/// `CHECK_ONLY='sin.f32 pow'` chooses functions.
#[test]
#[ignore = "takes about a minute of processor time for each function, with --release"]
fn every_input() {
    let only = std::env::var("CHECK_ONLY").ok();
    let chosen = |subject: &Subject| {
        subject.recorded().is_some_and(|digests| digests.all.is_some())
            && only.as_ref().is_none_or(|only| only.split(' ').any(|name| subject.is_named(name)))
    };
    let sweep = |subject| {
        let report = run(subject, Extent::All(&|_| ()));
        println!("{subject}: {} results are right\n{report}", report.results);
        report
    };
    Subject::all().filter(chosen).map(sweep).sum::<Report>().assert_passed();
}
