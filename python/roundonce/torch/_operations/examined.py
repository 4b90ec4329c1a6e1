"""The operations that keep PyTorch's own code."""

from .._table import Kind, enter

# Views, and copies of them.
_VIEWS = """
    _conj _fw_primal _make_dual _neg_view _reshape_alias alias as_strided detach diagonal expand
    lift_fresh permute select slice split split_with_sizes squeeze t transpose unbind unfold
    unsqueeze view view_as_complex view_as_real _indices _values indices values ccol_indices
    col_indices crow_indices row_indices
"""
enter(_VIEWS + " ".join(f"{name}_copy" for name in _VIEWS.split()), Kind.MOVES)
enter("_unsafe_view unsafe_split unsafe_split_with_sizes slice_inverse lift", Kind.MOVES)

# Memory, and facts about it.
enter(
    """
    empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize resize_as
    _resize_output set from_file _pin_memory is_pinned is_set_to is_same_size _lazy_clone
    _has_same_storage_numel _local_scalar_dense record_stream dense_dim sparse_dim is_coalesced _nnz
    _new_zeros_with_same_feature_meta _efficientzerotensor _assert_async _assert_scalar
    _assert_tensor_metadata _functional_assert_async _functional_assert_scalar _make_dep_token
    sym_constrain_range sym_constrain_range_for_size _functional_sym_constrain_range
    _functional_sym_constrain_range_for_size _print _fused_sdp_choice
    """,
    Kind.MOVES,
)

# Constants.
enter(
    """
    fill full full_like new_full zero zeros zeros_like new_zeros ones ones_like new_ones
    scalar_tensor eye tril_indices triu_indices
    """,
    Kind.MOVES,
)

# Choosing and moving elements.
enter(
    """
    cat stack _stack _chunk_cat clone copy.default copy.out _reshape_copy narrow_copy repeat
    repeat_interleave flip roll rot90 tril triu diag_embed block_diag constant_pad_nd
    pixel_shuffle pixel_unshuffle channel_shuffle native_channel_shuffle im2col where
    index _unsafe_index _unsafe_masked_index index_select gather take embedding index_copy index_fill
    masked_fill masked_scatter masked_scatter_backward masked_select select_scatter slice_scatter
    diagonal_scatter as_strided_scatter select_backward slice_backward diagonal_backward
    _pack_padded_sequence complex _conj_physical conj_physical
    """,
    Kind.MOVES,
)

# Comparisons. Of equal extremes, these all take the first, except that the running ones take the last.
enter(
    """
    eq ne lt le gt ge equal isnan isinf isposinf isneginf signbit isin all any _is_all_true
    _is_any_true logical_and logical_or logical_xor logical_not count_nonzero nonzero nonzero_static
    argmax argmin max.dim max.dim_max min.dim min.dim_min cummax cummin _cummax_helper _cummin_helper
    searchsorted bucketize max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d
    adaptive_max_pool3d nextafter frexp
    """,
    Kind.MOVES,
)

# Integers, and the random ones of PyTorch's own generator.
enter(
    """
    bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift __lshift__
    __rshift__ __ilshift__ __irshift__ gcd lcm _int_mm randint randint_like randperm
    """,
    Kind.MOVES,
)

enter(
    """
    rand rand_like randn randn_like normal.float_float normal.float_float_out normal_functional
    bernoulli.default bernoulli.p native_dropout native_dropout_backward _grouped_mm
    arange.default arange.start arange.start_step arange.out linspace.default linspace.Tensor_Tensor
    linspace.Tensor_Scalar linspace.Scalar_Tensor linspace.Tensor_Tensor_out linspace.Tensor_Scalar_out
    linspace.Scalar_Tensor_out
    logspace hann_window hamming_window bartlett_window blackman_window fft_fftfreq
    fft_rfftfreq index_put _unsafe_index_put _unsafe_masked_index_put_accumulate allclose dist
    softmax log_softmax celu deg2rad rad2deg binary_cross_entropy_with_logits soft_margin_loss
    soft_margin_loss_backward _trilinear sort.default sort.values adaptive_avg_pool1d avg_pool1d
    adaptive_avg_pool2d adaptive_avg_pool3d
    """,
    Kind.BUILT,
)

# On the CPU, each of these calls its operation on one tensor after another.
_FOR_EACH = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min copy cos cosh div erf erfc exp
    expm1 floor frac lerp log log10 log1p log2 max maximum minimum mul neg norm pow reciprocal round
    rsqrt sigmoid sign sin sinh sqrt sub tan tanh trunc zero
"""
enter(" ".join(f"_foreach_{name}" for name in _FOR_EACH.split()), Kind.BUILT)

# The primitives of PyTorch's decompositions are calls of its operations, and the profiler's compute nothing.
enter("prims::* profiler::* roundonce::*", Kind.BUILT)

# These exchange tensors between processes. The collectives that add them are refused.
enter(
    """
    c10d::broadcast_ c10d::allgather_ c10d::_allgather_base_ c10d::gather_ c10d::scatter_ c10d::send
    c10d::recv_ c10d::barrier c10d::monitored_barrier_
    """,
    Kind.MOVES,
)

enter(
    """
    hardshrink softshrink heaviside logit logit_backward
    logaddexp2 sinc glu_backward log_sigmoid_forward log_sigmoid_backward _prelu_kernel_backward
    binary_cross_entropy binary_cross_entropy_backward mse_loss mse_loss_backward huber_loss
    huber_loss_backward smooth_l1_loss smooth_l1_loss_backward multi_margin_loss
    multilabel_margin_loss_forward addr renorm trace linalg_cross affine_grid_generator
    special_entr special_xlog1py
    """,
    Kind.ROUTINE,
)

# The shapes choose the order of the first two, the third is a second formula for attention, and the
# others compute outside the dispatcher.
enter(
    """
    linalg_multi_dot chain_matmul _scaled_dot_product_attention_math fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation
    fbgemm_linear_int8_weight fbgemm_linear_int8_weight_fp32_activation
    """,
    Kind.REFUSED,
)
