"""FlashAttention on packed tokens. With padding, torch needs a mask, and so takes a slower kernel."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

MOST_TEXTS = 65_535  # each is a step along an axis of the kernel's launch grid
_ALIGNMENT = 8  # padded attention widens other heads, and this kernel does not
_WIDEST_HEAD = 128  # some cards cannot go back through much wider ones
_TRIAL_LENGTHS = [5, 1, 2]
_TRIAL_TOLERANCE = 0.05  # several times bf16's rounding, and far below the effect of attending across texts


@dataclass(frozen=True)
class Unpadded:
    """Attention within each text, for (tokens, heads, width) operands that hold the texts end to end."""

    bounds: Tensor  # (texts + 1,) where each begins, and the last ends
    longest: int  # no text is longer

    @classmethod
    def of(cls, is_token: Tensor) -> "Unpadded":
        """From a (texts, columns) mask. This reads no tensor, so it does not wait for a GPU."""
        return cls(functional.pad(is_token.sum(1).cumsum(0, dtype=torch.int32), (1, 0)), is_token.shape[1])

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        from torch.nn.attention.varlen import varlen_attn  # a slow import, which only a GPU needs

        # Its later parameters differ between torch's versions.
        mixed = varlen_attn(query, key, value, self.bounds, self.bounds, self.longest, self.longest)
        assert isinstance(mixed, Tensor)
        return mixed


def can_unpad(device: torch.device, dtype: torch.dtype, head_count: int, width: int) -> bool:
    """Whether torch has the kernel for such heads here, and on a small trial it gives plain attention's results."""
    if width % _ALIGNMENT or width > _WIDEST_HEAD or not _has_flash(device, dtype, width):
        return False
    try:
        with torch.inference_mode(False), torch.enable_grad():
            return _passes_trial(device, dtype, head_count, width)
    except (ImportError, RuntimeError, TypeError):  # the padded kernels give the same results
        return False


def _has_flash(device: torch.device, dtype: torch.dtype, width: int) -> bool:
    """torch's own check covers its build and the card's compute capability."""
    if device.type != "cuda" or dtype not in (torch.bfloat16, torch.float16) or torch.version.hip:
        return False
    heads, cuda = torch.zeros(1, 1, 2, width, device=device, dtype=dtype), torch.backends.cuda
    return bool(cuda.can_use_flash_attention(cuda.SDPAParams(heads, heads, heads, None, 0.0, False, False)))


def _passes_trial(device: torch.device, dtype: torch.dtype, head_count: int, width: int) -> bool:
    shape = sum(_TRIAL_LENGTHS), 3, head_count, width
    exact = torch.randn(shape, generator=torch.Generator().manual_seed(0)).requires_grad_()
    texts = [text.permute(1, 2, 0, 3) for text in exact.split(_TRIAL_LENGTHS)]  # (3, heads, tokens, width)
    expected = torch.cat([functional.scaled_dot_product_attention(*text).transpose(0, 1) for text in texts])

    rough, lengths = exact.detach().to(device, dtype).requires_grad_(), torch.tensor(_TRIAL_LENGTHS)
    found = Unpadded.of((torch.arange(max(_TRIAL_LENGTHS)) < lengths[:, None]).to(device))(*rough.unbind(1))
    (ours,), (theirs,) = (torch.autograd.grad(y.square().sum(), x) for y, x in ((found, rough), (expected, exact)))
    return _is_close(found, expected) and _is_close(ours, theirs)


def _is_close(found: Tensor, expected: Tensor) -> bool:
    return bool((found.float().cpu() - expected).norm() < _TRIAL_TOLERANCE * expected.norm())
