//! Writes the two small checkpoints and the adapter in `samples/`, the same bytes on every machine.
//!
//! `cargo run -p roundonce-files --example samples -- samples`

use roundonce_core::DType;
use roundonce_files::{Block, Entry, Metadata, Writer};
use serde_json::{Map, json};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

const WEIGHTS: [(&str, &[usize]); 7] = [
    ("embed.weight", &[32, 16]),
    ("layers.0.attention.weight", &[16, 16]),
    ("layers.0.norm.weight", &[16]),
    ("layers.1.attention.weight", &[16, 16]),
    ("layers.1.norm.weight", &[16]),
    ("head.weight", &[32, 16]),
    ("logit_scale", &[]),
];

const FACTORS: [(&str, &[usize]); 2] = [
    ("base_model.model.layers.1.attention.lora_A.weight", &[2, 16]),
    ("base_model.model.layers.1.attention.lora_B.weight", &[16, 2]),
];

struct Tensor {
    name: &'static str,
    dtype: DType,
    shape: &'static [usize],
    bytes: Vec<u8>,
}

/// A linear congruential generator with a fixed seed.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u16 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 48) as u16
    }

    /// The bits of a bf16 of either sign, from 2^-9 up to 2^-1.
    fn weight(&mut self) -> u16 {
        (self.next() & 0x83ff) + (118 << 7)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name the folder to write")?);
    let mut random = Random(1);
    let (mut base, mut tuned) = (Vec::new(), Vec::new());
    for (name, shape) in WEIGHTS {
        let before: Vec<_> = (0..shape.iter().product()).map(|_| random.weight()).collect();
        // Tuning moves a weight by up to 24 ulps.
        let after: Vec<_> = before.iter().map(|bits| bits + random.next() % 49 - 24).collect();
        for (model, weights) in [(&mut base, before), (&mut tuned, after)] {
            let bytes = weights.into_iter().flat_map(u16::to_ne_bytes).collect();
            model.push(Tensor { name, dtype: DType::Bf16, shape, bytes });
        }
    }
    for model in [&mut base, &mut tuned] {
        let bytes = (0..8_i64).flat_map(i64::to_ne_bytes).collect();
        model.push(Tensor { name: "position_ids", dtype: DType::I64, shape: &[1, 8], bytes });
    }

    let factors = FACTORS.map(|(name, shape)| {
        let weights = (0..shape.iter().product()).map(|_| random.weight());
        Tensor {
            name,
            dtype: DType::Bf16,
            shape,
            bytes: weights.flat_map(u16::to_ne_bytes).collect(),
        }
    });
    fs::create_dir_all(folder.join("lora"))?;
    save(&folder.join("lora/adapter_model.safetensors"), &factors)?;
    let config = json!({ "peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": ["attention"], "layers_to_transform": [1] });
    fs::write(folder.join("lora/adapter_config.json"), format!("{config:#}\n"))?;

    fs::create_dir_all(folder.join("base"))?;
    save(&folder.join("base/model.safetensors"), &base)?;

    // In two shards and in another order, since tensors are matched by name.
    tuned.reverse();
    fs::create_dir_all(folder.join("tuned"))?;
    let mut weight_map = Map::new();
    for (number, shard) in (1..).zip(tuned.chunks(4)) {
        let file = format!("model-{number:05}-of-00002.safetensors");
        save(&folder.join("tuned").join(&file), shard)?;
        weight_map.extend(shard.iter().map(|tensor| (tensor.name.into(), json!(file))));
    }
    let total_size: usize = tuned.iter().map(|tensor| tensor.bytes.len()).sum();
    let index = json!({ "metadata": { "total_size": total_size }, "weight_map": weight_map });
    Ok(fs::write(folder.join("tuned/model.safetensors.index.json"), format!("{index:#}\n"))?)
}

fn save(path: &Path, tensors: &[Tensor]) -> roundonce_files::Result<()> {
    let entries: Vec<_> =
        tensors.iter().map(|it| Entry::new(it.name, it.dtype, it.shape)).collect();
    let writer =
        Writer::safetensors(path, &entries, &Metadata::from([("format".into(), "pt".into())]))?;
    for (entry, tensor) in tensors.iter().enumerate() {
        writer.write(entry, &Block::whole(tensor.shape), &tensor.bytes)?;
    }
    writer.commit()
}
