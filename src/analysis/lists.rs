//! Small operations on lists that several analyses need.

/// Item ⌈p ÷ 100 × n⌉ of the sorted values, as in Zhin's report; the default when there are none.
pub fn percentile<T: Copy + Default + PartialOrd>(
    values: impl IntoIterator<Item = T>,
    p: usize,
) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.get((p * values.len()).div_ceil(100).max(1) - 1).copied().unwrap_or_default()
}

/// Removes the first item that is wanted, so that no item is paired twice.
pub fn take_first<T>(items: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    let place = items.iter().position(is_wanted)?;
    Some(items.remove(place))
}
