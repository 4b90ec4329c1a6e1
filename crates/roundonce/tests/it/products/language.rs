//! Products inside expressions, and their errors.

use super::{Tensor, check, matmul};
use crate::exact::{Total, Value};
use crate::support::{Data, Random, bits, error, eval};
use roundonce::DType::*;
use roundonce::{Arg, ErrorKind, Expr, Options, View, ViewMut};

fn mapped(tensor: &Tensor, value: impl Fn(Value) -> Total) -> Tensor {
    Tensor::new(tensor.dtype, &tensor.shape, |index| {
        value(Value::new(tensor.dtype, tensor.at(&index).1)).sum(tensor.dtype)
    })
}

#[test]
fn maps_views_and_other_products_stand_on_either_side() {
    let random = &mut Random::new(1);
    for [m, k, n] in [[30, 40, 50], [1, 300, 90], [200, 3, 150], [2, 3, 2]] {
        let [a, b, c] = [[m, k], [k, n], [n, n]].map(|shape| Tensor::ordinary(random, F32, &shape));
        let (squared, one) =
            (|it: &Tensor| mapped(it, |x| Total::of([x.times(x)])), Value::new(U8, 1));
        let both = matmul(&squared(&a), &squared(&b), None, F32);
        check(random, "(a*a) @ square(b) + 1", &[&a, &b], &mapped(&both, |x| Total::of([x, one])));
        let plain = matmul(&a, &b, None, F32);
        check(random, "square(a @ b) @ c", &[&a, &b, &c], &matmul(&squared(&plain), &c, None, F32));
        check(random, "(b.T[:, ::-1] @ a.T[::-1]).T", &[&a, &b], &plain);
        check(random, "concatenate((a[:, 1:], a[:, :1]), 1) @ roll(b, -1, 0)", &[&a, &b], &plain);
        let rows = Tensor::new(F32, &[m], |index| {
            Total::of_elements(F32, &plain.bits[index[0] * n..][..n]).sum(F32)
        });
        check(random, "sum(a @ b, 1)", &[&a, &b], &rows);
    }
}

#[test]
fn a_16_bit_product_is_rounded_once_or_else_kept_in_f32() {
    let (a, b) = (Data::new(Bf16, [0x3f80, 0x3b80, 0x0d80]), Data::new(Bf16, [0x3f80; 3]));
    let args = [("a", a.arg()), ("b", b.arg())];
    // The sum is 1 + 2^-8 + 2^-100, which f32 would make a tie.
    for text in [
        "a @ b",
        "matmul(a, b)",
        "einsum('i,i', a, b)",
        "conv(reshape(a, (3, 1)), reshape(b, (1, 3, 1)), groups=2 - 1)",
    ] {
        assert_eq!(bits(&eval(text, &args)), [0x3f81], "{text}");
    }
    let twice = "conv(reshape(concatenate((a, a)), (6, 1)), reshape(concatenate((b, b)), (2, 3, 1)), groups=2)";
    assert_eq!(bits(&eval(twice, &args)), [0x3f81; 2]);
    assert_eq!(bits(&eval("a @ b - 1", &args)), [0x3b80]);
    assert_eq!(bits(&eval("matmul(a, b, add=-1.00390625)", &args)), [0x0d80]);
    assert_eq!(bits(&eval("2 * a @ b", &args)), [0x4001]);
}

#[test]
fn the_output_may_be_an_operand() {
    let random = &mut Random::new(2);
    let a = Tensor::ordinary(random, F64, &[40, 40]);
    let (mut data, options) = (Data::new(F64, a.bits.iter().copied()), Options::new().grain(8));
    let kernel = Expr::parse("matmul(a, a, add=a)")
        .unwrap()
        .compile(&[("a", F64.into())], &options)
        .unwrap();
    kernel
        .run(
            &[Arg::Output(0)],
            &mut [ViewMut::from_bytes(&mut data.bytes, F64, &[40, 40]).unwrap()],
        )
        .unwrap();
    assert_eq!(data.bytes, Data::new(F64, matmul(&a, &a, Some(&a), F64).bits).bytes);
}

#[test]
fn a_long_product_can_be_stopped() {
    let one = 1.0_f32.to_ne_bytes();
    let ones = |shape: &[usize]| View::from_strided_bytes(&one, 0, F32, shape, &[0, 0]).unwrap();
    for [m, n] in [[500, 500], [1, 500], [2, 2]] {
        let args = [("a", ones(&[m, 1 << 40]).into()), ("b", ones(&[1 << 40, n]).into())];
        let outcome = roundonce::blocks::interruptible(|| true, || roundonce::eval("a @ b", &args));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}

#[test]
fn each_mistake_is_named() {
    let (floats, integers) = ([0.0_f32; 24], [0_i64; 4]);
    let shaped = |shape: &[usize]| {
        View::from(&floats[..shape.iter().product()]).reshape(shape).unwrap().into()
    };
    let args = [
        ("a", shaped(&[2, 3])),
        ("x", shaped(&[1, 4, 6])),
        ("w", shaped(&[2, 4, 3])),
        ("n", (&integers).into()),
    ];
    for (text, cause) in [
        ("a @ a", "rows of 3 meet columns of 2, in `a @ a`; perhaps the second needs `.T`"),
        ("a @ 2", "one has no axis"),
        ("w @ reshape(w, (4, 3, 2))", "batches"),
        (
            "matmul(a, a.T, a)",
            "`add` of shape (2, 3) does not broadcast to the product's shape (2, 2)",
        ),
        ("matmul(a, a.T, bias=1)", "write `add`"),
        ("matmul(n, n, dtype=f64)", "cast the operands"),
        ("mm(a, a)", "write `a @ b`"),
        ("einsum(a, a)", "needs `subscripts`"),
        ("einsum('ij', a)", "takes 2 operands"),
        ("einsum('ij,jk,kl', a, a)", "two operands"),
        ("einsum('ij,jk', a, a)", "`j` different lengths"),
        ("einsum('ii,jk', a, a)", "`i` different lengths"),
        ("einsum('ijk,jk', a, a)", "3 subscripts do not fit shape (2, 3)"),
        ("einsum('ij,ij->k', a, a)", "`k`, but no operand"),
        ("einsum('ij,ij->ii', a, a)", "`i` twice"),
        ("einsum('i1,ij', a, a)", "letters"),
        ("einsum('...j,ij->i', a, a)", "needs a `...`"),
        ("conv(a[0], a[0])", "(batch, channels, length)"),
        ("conv(x, w, groups=2)", "channels"),
        ("conv(x, w, stride=0)", "`stride` is 0"),
        ("conv(x, w, stride=(1, 1))", "2 numbers for 1 spatial"),
        ("conv(x, w, padding=2**40)", "2^31"),
        ("conv(x, w, padding='full')", "same"),
        ("conv(x, w, padding='same', stride=2)", "a stride of 1"),
        ("conv(x, w, dilation=3)", "does not fit"),
        ("conv(x, w, a)", "one value for each of 2 filters"),
    ] {
        let message = error(text, &args).to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}
