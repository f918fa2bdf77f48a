"""A pretrained encoder's embedding of a picture. It needs PyTorch and transformers."""

import inspect
import json
from functools import cache
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from papilla.schema.errors import Refusal

IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class Encoder:
    """Any vision transformer or convolutional network that transformers can load."""

    def __init__(self, folder: Path) -> None:
        transformers.logging.disable_progress_bar()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            model = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
            )
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).partition("\n")[0]
            raise Refusal(f"The encoder in {folder} cannot be loaded: {cause}") from error
        self.model = getattr(model, "vision_model", model).eval().to(self.device)
        if self.model.main_input_name != "pixel_values":
            raise Refusal(f"The model in {folder} is not an encoder of images.")
        resizable = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if resizable else {}
        described = folder / "preprocessor_config.json"
        levels = IMAGENET | (json.loads(described.read_text()) if described.exists() else {})
        self.mean, self.spread = (np.array(levels[name], np.float32) for name in IMAGENET)

    @torch.inference_mode()
    def embed(self, pixels: NDArray) -> NDArray[np.float32]:
        """Of RGB levels 0..255: the class and mean patch tokens, or a network's mean map."""
        scaled = ((pixels / np.float32(255) - self.mean) / self.spread).astype(np.float32)
        batch = torch.from_numpy(scaled).permute(2, 0, 1)[None].to(self.device)
        states = self.model(pixel_values=batch, **self.options).last_hidden_state[0].cpu().numpy()
        if states.ndim == 3:
            return states.mean(axis=(1, 2))
        return np.concatenate([states[0], states[1:].mean(axis=0)])


load_encoder = cache(Encoder)
