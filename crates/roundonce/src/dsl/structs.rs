//! Structs as elements. A kernel holds one as the words of its memory, and takes the fields out of those.

use super::data::Stored;
use super::tape::{Node, Nodes};
use super::{Builder, Data, Rounding, Value};
use crate::{DType, Element};
use roundonce_ir::Op;

/// A struct that kernels can take as an element, by `#[derive(Struct)]`.
///
/// Each field is a [`Data`] type, and there is no padding between or after them. For a struct `Particle`, the
/// derive also defines `ParticleFields`, which has a [`Value`] for each field. [`Value::fields`] gives that, and
/// it can stand wherever a value of the struct can.
///
/// ```
/// use roundonce::dsl::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Struct)]
/// struct Particle {
///     position: [f32; 2],
///     age: u32,
/// }
///
/// let program = Program::<(InOut<Particle>,)>::new(["particles"], |_, (particle,)| {
///     let old = particle.get().fields();
///     particle.set(ParticleFields { age: old.age + 1, ..old });
/// });
/// let mut particles = [Particle { position: [0.5, 2.0], age: 7 }];
/// program.compile(&Default::default())?.launch(1, (&mut particles,))?;
/// assert_eq!(particles, [Particle { position: [0.5, 2.0], age: 8 }]);
/// # Ok::<(), roundonce::Error>(())
/// ```
///
/// Padding does not compile, so fill it with a field:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy, roundonce::dsl::Struct)]
/// struct Gappy {
///     mass: f64,
///     kind: u8,
/// }
/// ```
pub trait Struct: Data {
    /// The struct with a [`Value`] in place of each field.
    type Fields<'k>: Copy;

    #[doc(hidden)]
    fn split(whole: Value<'_, Self>) -> Self::Fields<'_>;
}

impl<'k, S: Struct> Value<'k, S> {
    /// Every field. One that the kernel does not use costs nothing.
    pub fn fields(self) -> S::Fields<'k> {
        S::split(self)
    }
}

/// What the derive's code uses.
pub mod derived {
    pub use super::{Layout, Packer, Size, field};
    pub use crate::dsl::data::sealed::Sealed as SealedData;
    pub use crate::dsl::tape::Node;
    pub use crate::dsl::value::sealed::Sealed as SealedOperand;
}

/// The most scalars in a struct.
const MOST_WORDS: usize = 256;

/// A count of bytes as a type.
pub struct Size<const BYTES: usize>;

/// The word of a size.
pub trait Layout {
    /// The scalar in which a struct is stored.
    type Word: Element;
}

macro_rules! words {
    ($($word:ty)*) => {$(
        impl Layout for Size<{ size_of::<$word>() }> {
            type Word = Stored<$word>;
        }
    )*};
}
words!(u8 u16 u32 u64);

impl Size<0> {
    /// The size of the words of `S`, given the size of each field and of that field's scalars.
    pub const fn of_words<S>(fields: &[(usize, usize)]) -> usize {
        let (mut total, mut word, mut i) = (0, 1, 0);
        while i < fields.len() {
            total += fields[i].0;
            word = if fields[i].1 > word { fields[i].1 } else { word };
            i += 1;
        }
        let word = if align_of::<S>() < word { align_of::<S>() } else { word };
        assert!(
            total == size_of::<S>(),
            "a kernel's struct cannot have padding: add a field that fills it"
        );
        assert!(total / word <= MOST_WORDS, "a kernel's struct has at most 256 words");
        word
    }
}

/// The unsigned type in whose pieces a field of `F` lies in the words of `S`.
fn piece<S: Data, F: Data>() -> DType {
    let [word, scalar] = [S::Scalar::DTYPE, F::Scalar::DTYPE].map(DType::unsigned);
    if word.size() < scalar.size() { word } else { scalar }
}

/// The field at a byte offset.
///
/// # Safety
/// `S` has a field of the type `F` there.
pub unsafe fn field<'k, S: Struct, F: Data>(whole: Value<'k, S>, offset: usize) -> Value<'k, F> {
    let (piece, ty, mut recorder) = (piece::<S, F>(), F::Scalar::DTYPE, whole.k.recorder());
    let word = size_of::<S::Scalar>();
    let pieces = recorder
        .repack(&whole.nodes()[offset / word..(offset + size_of::<F>()).div_ceil(word)], piece);
    let pieces = &pieces[offset % word / piece.size()..][..size_of::<F>() / piece.size()];
    let lanes = match ty {
        DType::Bool => pieces
            .iter()
            .map(|&byte| recorder.op(Op::Cast(ty, Rounding::NearestEven), &[byte]))
            .collect(),
        _ => recorder.repack(pieces, ty),
    };
    Value::from_nodes(whole.k, &lanes)
}

/// Puts a struct together from its fields.
pub struct Packer<'k, S> {
    k: Builder<'k>,
    words: Vec<Option<Node>>,
    whole: std::marker::PhantomData<S>,
}

impl<'k, S: Struct> Packer<'k, S> {
    #[allow(missing_docs)]
    pub fn new(k: Builder<'k>) -> Self {
        const {
            assert!(
                cfg!(target_endian = "little"),
                "structs in kernels need a little-endian machine"
            )
        };
        Self { k, words: vec![None; S::WIDTH], whole: std::marker::PhantomData }
    }

    /// # Safety
    /// `S` has a field of the type `F` at this byte offset, which is given once.
    pub unsafe fn field<F: Data>(mut self, offset: usize, value: Value<'k, F>) -> Self {
        let (piece, word, mut recorder) = (piece::<S, F>(), S::Scalar::DTYPE, self.k.recorder());
        let pieces: Nodes = match F::Scalar::DTYPE {
            DType::Bool => Nodes::from_slice(value.nodes()),
            _ => recorder.repack(value.nodes(), piece),
        };
        for (node, at) in pieces.into_iter().zip((offset..).step_by(piece.size())) {
            let widened = recorder.op(Op::Cast(word, Rounding::NearestEven), &[node]);
            let placed = recorder.op_with(Op::Shl, widened, 8 * (at % word.size()));
            let slot = &mut self.words[at / word.size()];
            *slot = Some(slot.map_or(placed, |others| recorder.op(Op::Or, &[others, placed])));
        }
        drop(recorder);
        self
    }

    #[allow(missing_docs)]
    pub fn finish(self) -> Value<'k, S> {
        Value::from_lanes(self.k, |word| self.words[word].expect("the fields fill the struct"))
    }
}

/// The body of `#[derive(Struct)]`.
#[doc(hidden)]
#[macro_export]
macro_rules! derive_struct {
    ($fields:ident $(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
    }) => {
        #[doc = concat!("The fields of a [`", stringify!($name), "`] in a kernel.")]
        #[derive(Clone, Copy)]
        #[allow(dead_code)]
        $visibility struct $fields<'k> {$(
            #[doc = concat!("The value of `", stringify!($field), "`.")]
            $field_visibility $field: $crate::dsl::Value<'k, $type>,
        )+}

        const _: () = {
            const ROUNDONCE_WORD: usize = $crate::dsl::derived::Size::of_words::<$name>(&[$((size_of::<$type>(), size_of::<<$type as $crate::dsl::Data>::Scalar>())),+]);
            const ROUNDONCE_WIDTH: usize = size_of::<$name>() / ROUNDONCE_WORD;

            // SAFETY: the fields have no padding and can be zero, and `of_words` found that they fill the struct.
            unsafe impl $crate::dsl::derived::SealedData for $name {}

            impl $crate::dsl::Data for $name {
                type Scalar = <$crate::dsl::derived::Size<ROUNDONCE_WORD> as $crate::dsl::derived::Layout>::Word;
                type With<T: $crate::Element> = T;
                const WIDTH: usize = ROUNDONCE_WIDTH;
                const HAS_LANES: bool = false;
                type Nodes = [$crate::dsl::derived::Node; ROUNDONCE_WIDTH];

                fn nodes(word: impl FnMut(usize) -> $crate::dsl::derived::Node) -> [$crate::dsl::derived::Node; ROUNDONCE_WIDTH] {
                    ::core::array::from_fn(word)
                }
            }

            impl $crate::dsl::Struct for $name {
                type Fields<'k> = $fields<'k>;

                fn split(whole: $crate::dsl::Value<'_, Self>) -> $fields<'_> {
                    // SAFETY: each offset is that of the field whose type is asked for.
                    unsafe { $fields { $($field: $crate::dsl::derived::field(whole, ::core::mem::offset_of!($name, $field))),+ } }
                }
            }

            impl $crate::dsl::derived::SealedOperand for $fields<'_> {}

            impl<'k> $crate::dsl::Operand<'k, $name> for $fields<'k> {
                fn operand(self, k: $crate::dsl::Builder<'k>) -> $crate::dsl::Value<'k, $name> {
                    // SAFETY: each field is given once, at its own offset.
                    unsafe { $crate::dsl::derived::Packer::new(k)$(.field(::core::mem::offset_of!($name, $field), self.$field))+.finish() }
                }
            }

            impl<'k> $crate::dsl::IntoValue<'k> for $fields<'k> {
                type Data = $name;

                fn into_value(self, k: $crate::dsl::Builder<'k>) -> $crate::dsl::Value<'k, $name> {
                    self.operand(k)
                }
            }
        };
    };
    ($($anything:tt)*) => {
        compile_error!("`Struct` can be derived for a struct with named fields and no generic parameters");
    };
}
