// Checksums, hashes, encodes and prints, with four small crates and the standard library.
use std::hash::Hasher;
use std::hint::black_box;

#[inline(never)]
fn hash_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

#[inline(never)]
fn print_numbers(count: u64) -> usize {
    let mut length = 0;
    for number in 0..count {
        length += black_box(itoa::Buffer::new().format(number * 0x1234_5678_9abc)).len();
    }
    length
}

#[inline(never)]
fn brighten(bytes: &mut [u8]) {
    for byte in bytes.iter_mut() {
        *byte = byte.saturating_add(3);
    }
}

fn main() {
    let mut bytes: Vec<u8> = (0..20000u32).map(|i| (i * i >> 3) as u8).collect();
    let text = base64::encode(&bytes);
    for _ in 0..500 {
        black_box(hash_bytes(black_box(&bytes)));
        black_box(print_numbers(black_box(3000)));
        for _ in 0..3 {
            black_box(adler::adler32_slice(black_box(&bytes)));
            black_box(base64::decode(black_box(&text)).unwrap());
        }
        for _ in 0..20 {
            brighten(black_box(&mut bytes));
        }
    }
}
