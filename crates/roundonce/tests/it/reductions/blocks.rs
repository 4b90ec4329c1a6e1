//! Stages run on blocks, as a scheduler would run them.

use roundonce::blocks::Stage;
use roundonce::{Arg, DType, ErrorKind, Expr, Options, View};

/// The first stage of an expression of `x`, an array of f64.
fn stage(text: &str) -> Stage {
    let kernel = Expr::parse(text).unwrap().compile(&[("x", DType::F64.into())], &Options::new());
    Stage::new(&kernel.unwrap(), 0, &[Arg::from(&[0.0])], 1).unwrap()
}

fn fold(stage: &Stage, block: &[f64], shape: &[usize]) -> Vec<u8> {
    stage.fold(&[View::from(block).reshape(shape).unwrap()], 0).unwrap()
}

#[test]
fn shards_are_not_rounded() {
    let mean = stage("mean(x, 1)");
    let left = fold(&mean, &[1e308, 1e308, 1.5, -0.0, -0.0, -0.0], &[2, 3]);
    let right = fold(&mean, &[-1e308, -1e308, 0.0, -0.0, -0.0, -0.0], &[2, 3]);
    let whole = mean.merge(&[&left, &fold(&mean, &[], &[2, 0]), &right], 1).unwrap();
    let result = mean.round(&whole).unwrap();
    assert_eq!(result.shape(), [2, 1]);
    assert_eq!(result.as_bytes(), [0.25_f64, -0.0].map(f64::to_ne_bytes).concat());
}

#[test]
fn a_position_counts_through_the_joined_block() {
    let argmax = stage("argmax(x)");
    let left = fold(&argmax, &[0.0, 0.0, 7.0, 0.0], &[2, 2]);
    for (right, expected) in [([7.0, 0.0], 2), ([0.0, 7.0], 3), ([0.0, 8.0], 5)] {
        let whole = argmax.merge(&[&left, &fold(&argmax, &right, &[2, 1])], 1).unwrap();
        assert_eq!(argmax.round(&whole).unwrap().as_slice::<i64>().unwrap(), [expected]);
    }
}

#[test]
fn only_the_whole_needs_a_term() {
    let min = stage("min(x)");
    let (empty, full) = (fold(&min, &[], &[0]), fold(&min, &[3.0, 2.0], &[2]));
    assert_eq!(min.round(&empty).unwrap_err().kind(), ErrorKind::Shape);
    let whole = min.merge(&[&empty, &full], 0).unwrap();
    assert_eq!(min.round(&whole).unwrap().as_slice::<f64>().unwrap(), [2.0]);
}

#[test]
fn damaged_shards_are_refused() {
    for stage in ["sum(x, 0)", "max(x, 0)", "argmin(x, 0)"].map(stage) {
        let shard = fold(&stage, &[1.0, -2.0, 1e-9, 4.0], &[2, 2]);
        let longer = [&shard[..], &[0]].concat();
        for damaged in (0..shard.len()).map(|length| &shard[..length]).chain([&longer[..]]) {
            assert_eq!(stage.round(damaged).unwrap_err().kind(), ErrorKind::Value);
            assert_eq!(stage.merge(&[&shard, damaged], 0).unwrap_err().kind(), ErrorKind::Value);
        }
        let later = [b"ROSH\x02", &shard[5..]].concat();
        assert!(stage.round(&later).unwrap_err().to_string().contains("version 2, not 1"));
    }
}

#[test]
fn blocks_must_fit() {
    let sum = stage("sum(x, 0)");
    let (narrow, wide) = (fold(&sum, &[1.0], &[1, 1]), fold(&sum, &[1.0, 2.0], &[1, 2]));
    for (shards, axis) in [([&narrow, &wide], 0), ([&wide, &wide], 1), ([&wide, &wide], 2)] {
        assert_eq!(
            sum.merge(&shards.map(|it| &it[..]), axis).unwrap_err().kind(),
            ErrorKind::Shape
        );
    }
    assert_eq!(sum.fold(&[View::from(&[1.0_f32])], 0).unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(sum.fold(&[], 0).unwrap_err().kind(), ErrorKind::Type);
}

#[test]
fn blocks_of_a_product_merge_wherever_they_are_cut() {
    let terms = Vec::from_iter((0..1000).map(|at| 1.0 + f64::from(at * 37 % 101 - 50) / 999.0));
    let expected: f64 = terms.chunks(256).map(|run| run.iter().product::<f64>()).product();
    let prod = stage("prod(x)");
    for length in [1, 7, 255, 256, 300] {
        let blocks = terms.chunks(length).zip((0..).step_by(length));
        let shards =
            Vec::from_iter(blocks.map(|(it, first)| prod.fold(&[it.into()], first).unwrap()));
        let whole = prod.merge(&Vec::from_iter(shards.iter().map(Vec::as_slice)), 0).unwrap();
        assert_eq!(prod.round(&whole).unwrap().as_bytes(), expected.to_ne_bytes(), "{length}");
    }
}
