//! Sets of numbers, kept as runs, so that "all" or "all but a few" costs as little as one number.

use std::ops::Range;

/// The runs are in order, and neither touch nor are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Spans(Vec<Range<usize>>);

impl FromIterator<Range<usize>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(runs: I) -> Self {
        let mut runs: Vec<_> = runs.into_iter().filter(|run| !run.is_empty()).collect();
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, run| {
            let touches = next.start <= run.end;
            run.end = if touches { run.end.max(next.end) } else { run.end };
            touches
        });
        Self(runs)
    }
}

impl Spans {
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        sets.into_iter().flat_map(Self::runs).collect()
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    pub fn first(&self) -> Option<usize> {
        self.0.first().map(|run| run.start)
    }

    fn from(&self, number: usize) -> &[Range<usize>] {
        &self.0[self.0.partition_point(|run| run.end <= number)..]
    }

    pub fn contains(&self, number: usize) -> bool {
        self.from(number).first().is_some_and(|run| run.start <= number)
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for run in &self.0 {
            let mut start = run.start;
            for gap in other.from(start).iter().take_while(|gap| gap.start < run.end) {
                left.push(start..gap.start);
                start = gap.end;
            }
            left.push(start..run.end);
        }
        left.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Spans;

    #[test]
    fn it_agrees_with_bit_masks() {
        let of = |mask: u8| Spans::from_iter((0..6).filter(|bit| mask >> bit & 1 == 1).map(|bit| bit..bit + 1));
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!((Spans::union([&of(a), &of(b)]), of(a).without(&of(b))), (of(a | b), of(a & !b)));
            assert!((0..6).all(|bit| of(a).contains(bit) == (a >> bit & 1 == 1)));
        }
    }
}
