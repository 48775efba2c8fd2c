//! Small operations on lists that several analyses need.

use std::cmp::Ordering;

/// Item ⌈p ÷ 100 × n⌉ of the sorted values, as in Zhin's report; the default when there are none.
pub fn percentile<T: Copy + Default + PartialOrd>(
    values: impl IntoIterator<Item = T>,
    p: usize,
) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    let place = (p * values.len()).div_ceil(100).max(1) - 1;
    if place >= values.len() {
        return T::default();
    }
    *values.select_nth_unstable_by(place, |a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal)).1
}

/// Removes the first item that is wanted, so that no item is paired twice.
pub fn take_first<T>(items: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    let place = items.iter().position(is_wanted)?;
    Some(items.remove(place))
}
