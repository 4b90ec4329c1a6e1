# Sourced by steps that need NVIDIA's tools, which run without a GPU: installs cuda-requirements.txt under
# target/, puts ptxas and nvdisasm on PATH, and names NVRTC and the folders of CUDA's headers.
cuda=$PWD/target/ci-cuda
if ! cmp -s .ci/cuda-requirements.txt "$cuda/requirements.txt"; then
    source .ci/venv.sh
    rm -rf "$cuda"
    pip install --quiet --disable-pip-version-check --no-deps --target "$cuda" -r .ci/cuda-requirements.txt
    cp .ci/cuda-requirements.txt "$cuda/requirements.txt"
fi
export PATH=$cuda/nvidia/cuda_nvcc/bin:$cuda/nvidia/cu13/bin:$PATH
export NVRTC=$cuda/nvidia/cuda_nvrtc/lib/libnvrtc.so.12
export CUDA_INCLUDE=$cuda/nvidia/cuda_runtime/include:$cuda/nvidia/cuda_nvcc/include:$cuda/nvidia/cuda_cccl/include
