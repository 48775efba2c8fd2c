//! From our count of a request to a provider's, as a weighted sum.

use super::Size;
use crate::model::Area;

/// Our tokens of text, our tokens of tools, the number of messages, and 1 if Zhin's own text is unknown.
pub type Features = [f64; 4];
/// How far each weight may be expected to lie from the first guess.
pub const SPREADS: Features = [0.3, 0.3, 8.0, 5_000.0];

pub fn features(size: &Size) -> Features {
    let mut features = [0.0, 0.0, 0.0, f64::from(!size.prompt.is_complete)];
    for part in size.parts() {
        features[usize::from(part.area == Area::Tools)] += part.tokens as f64;
        features[2] += f64::from(part.messages);
    }
    features
}

/// Least squares of the relative errors, drawn towards one plain ratio as far as the counts are few or noisy.
pub fn fit(samples: &[(Features, f64)]) -> Features {
    let complete = samples.iter().filter(|(features, _)| features[3] == 0.0);
    let (ours, theirs) = complete.fold((0.0, 0.0), |(ours, theirs), (features, count)| {
        (ours + features[0] + features[1], theirs + count)
    });
    let ratio = if ours > 0.0 { theirs / ours } else { 1.0 };
    let guess = [ratio, ratio, 0.0, 0.0];
    let mut weights = guess;
    // The noise is known only from a fit, and the fit depends on the noise.
    for _ in 0..3 {
        let miss = |(features, count): &(Features, f64)| {
            (0..4).map(|i| features[i] * weights[i]).sum::<f64>() / count - 1.0
        };
        let squares: f64 = samples.iter().map(|sample| miss(sample).powi(2)).sum();
        let noise = (squares + 1e-3) / samples.len() as f64;
        let mut equations = [[0.0; 5]; 4];
        for (i, equation) in equations.iter_mut().enumerate() {
            equation[i] = noise / SPREADS[i].powi(2);
            equation[4] = guess[i] * equation[i];
            for (features, count) in samples {
                for j in 0..4 {
                    equation[j] += features[i] * features[j] / (count * count);
                }
                equation[4] += features[i] / count;
            }
        }
        weights = solve(equations);
    }
    // Counts that fall as the text grows show only that they are not of these requests.
    if weights[0] > 0.1 && weights[1] > 0.0 && weights[2] > -4.0 { weights } else { guess }
}

/// Gauss-Jordan elimination. The system is positive definite, so it needs no pivoting.
fn solve(mut equations: [[f64; 5]; 4]) -> Features {
    for i in 0..4 {
        let pivot = equations[i].map(|value| value / equations[i][i]);
        for equation in &mut equations {
            let factor = equation[i];
            *equation = std::array::from_fn(|j| equation[j] - factor * pivot[j]);
        }
        equations[i] = pivot;
    }
    equations.map(|equation| equation[4])
}

#[test]
fn the_weights_of_a_linear_count_are_found() {
    let sample = |n: usize| {
        let features = [3_000 + n * 977 % 9_000, 2_000 + n % 3 * 700, 2 + n * 7 % 40, 0]
            .map(|amount| amount as f64);
        (features, 0.6 * features[0] + 1.1 * features[1] + 5.0 * features[2])
    };
    let [text, tools, message, _] = fit(&Vec::from_iter((0..200).map(sample)));
    assert_eq!([text * 100.0, tools * 100.0, message].map(f64::round), [60.0, 110.0, 5.0]);
}
