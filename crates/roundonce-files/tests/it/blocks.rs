use crate::support::*;
use roundonce_core::DType;
use roundonce_files::{Block, Entry, Grid, Writer};

/// A Fortran-order array whose every element is its own position in C order.
fn counting([x, y, z]: [usize; 3]) -> Vec<u8> {
    let position = |stored: usize| (stored % x * y + stored / x % y) * z + stored / (x * y);
    let data: Vec<_> =
        (0..x * y * z).flat_map(|stored| (position(stored) as u16).to_le_bytes()).collect();
    npy("'<u2'", true, &format!("({x}, {y}, {z})"), &data)
}

#[test]
fn copying_tile_by_tile_moves_every_element_once() {
    let folder = Folder::new();
    for shape in [[7, 5, 11], [1, 30, 4], [13, 1, 1], [2, 40, 2], [3, 0, 2]] {
        let input = array(folder.put("in.npy", counting(shape)));
        let expected: Vec<_> = (0..input.elements() as u16).flat_map(u16::to_ne_bytes).collect();
        for limit in [1, 3, 16, 60, 1000] {
            for grid in [Grid::contiguous(&shape, limit), Grid::square(&shape, limit)] {
                let entry = Entry::new("x", DType::U16, &shape);
                let writer = Writer::npy(&folder.path("out.npy"), &entry).unwrap();
                for block in (0..grid.count()).rev().map(|number| grid.block(number)) {
                    assert!((1..=limit).contains(&block.elements()));
                    let mut buffer = vec![0; 2 * block.elements()];
                    input.read(&block, &mut buffer).unwrap();
                    writer.write(0, &block, &buffer).unwrap();
                }
                writer.commit().unwrap();
                assert_eq!(bytes(&array(folder.path("out.npy"))), expected, "{grid:?}");
            }
        }
    }
}

#[test]
fn square_tiles_have_long_runs_both_ways() {
    assert_eq!(Grid::square(&[50_000, 50_000], 1 << 16).block(0).shape(), [256, 256]);
    assert_eq!(Grid::square(&[2, 1 << 30], 1 << 16).block(0).shape(), [2, 1 << 15]);
    assert_eq!(Grid::square(&[1 << 30, 2], 1 << 16).block(0).shape(), [1 << 15, 2]);
}

#[test]
fn a_tile_projects_on_a_broadcast_operand() {
    let block = Block::new(vec![4, 2, 3], vec![1, 5, 6]);
    assert_eq!(block.project(&[9, 1]), Block::new(vec![2, 0], vec![5, 1]));
    assert_eq!(block.project(&[]), Block::whole(&[]));
}
