"""The smallest model that llama.cpp loads: one layer of zeros, with a token for each byte.

It prefers no token, so a grammar alone decides what it says. The file's layout is GGUF, version 3.
"""

import math
import struct

WIDTH, ALIGNMENT = 32, 32
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
UNKNOWN_TOKEN, CONTROL_TOKEN, BYTE_TOKEN = 2, 3, 6
TOKENS = {"<unk>": UNKNOWN_TOKEN, "<s>": CONTROL_TOKEN, "</s>": CONTROL_TOKEN} | {
    f"<0x{byte:02X}>": BYTE_TOKEN for byte in range(256)
}
FIELDS = {
    "general.architecture": (STRING, "llama"),
    "llama.context_length": (UINT32, 4096),
    "llama.embedding_length": (UINT32, WIDTH),
    "llama.feed_forward_length": (UINT32, WIDTH),
    "llama.block_count": (UINT32, 1),
    "llama.attention.head_count": (UINT32, 1),
    "llama.attention.layer_norm_rms_epsilon": (FLOAT32, 1e-5),
    "tokenizer.ggml.model": (STRING, "llama"),
    "tokenizer.ggml.tokens": (ARRAY, (STRING, list(TOKENS))),
    "tokenizer.ggml.token_type": (ARRAY, (INT32, list(TOKENS.values()))),
}
SQUARES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
TENSORS = {
    "token_embd": (WIDTH, len(TOKENS)),
    **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (WIDTH,)),
    **{f"blk.0.{name}": (WIDTH, WIDTH) for name in SQUARES},
}


def _packed(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value)) + value.encode("ascii")
    if kind == ARRAY:
        inner, items = value
        return struct.pack("<IQ", inner, len(items)) + b"".join(_packed(inner, item) for item in items)
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def write_blank_model(path):
    head, size = struct.pack("<4sIQQ", b"GGUF", 3, len(TENSORS), len(FIELDS)), 0
    for name, (kind, value) in FIELDS.items():
        head += _packed(STRING, name) + struct.pack("<I", kind) + _packed(kind, value)
    for name, shape in TENSORS.items():
        head += _packed(STRING, f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, size)
        size += 4 * math.prod(shape)
    path.write_bytes(head + bytes(-len(head) % ALIGNMENT + size))
