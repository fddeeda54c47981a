import pytest
import torch

from mbrl.nn.images import ConvDecoder, ConvEncoder, to_frames, to_images


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_pixel_value_survives_the_round_trip(dtype):
    frames = torch.arange(256, dtype=torch.uint8).view(1, 16, 16, 1)
    images = to_images(frames, 16, dtype)
    assert (images.min(), images.max()) == (-0.5, 0.5)
    assert torch.equal(to_frames(images, 16), frames)


def test_a_lower_resolution_averages_blocks_within_each_channel():
    frames = torch.randint(256, (2, 8, 8, 3), dtype=torch.uint8)
    expected = (frames / 255 - 0.5).view(2, 2, 4, 2, 4, 3).mean((2, 4))
    torch.testing.assert_close(to_images(frames, 2), expected)


@pytest.mark.parametrize(
    ("side", "encoded", "decoded"),
    [
        (64, [(32, 31), (64, 14), (128, 6), (256, 2)], [(128, 5), (64, 13), (32, 30)]),
        (
            128,
            [(32, 63), (64, 30), (128, 14), (256, 6), (256, 2)],
            [(128, 5), (64, 13), (32, 29), (32, 62)],
        ),
    ],
)
def test_the_published_networks_have_the_published_maps(side, encoded, decoded):
    shape, maps = (side, side, 3), []
    encoder, decoder = ConvEncoder(shape, 32), ConvDecoder(320, shape, 32)
    for module in [*encoder.modules(), *decoder.modules()]:
        if isinstance(module, torch.nn.ReLU):
            module.register_forward_hook(lambda _, __, output: maps.append(output.shape[1:3]))
    assert encoder(torch.zeros(2, *shape)).shape == (2, 1024)
    assert decoder(torch.zeros(2, 320)).shape == (2, *shape)
    assert maps == encoded + decoded
