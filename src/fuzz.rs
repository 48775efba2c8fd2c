//! A mutation fuzzer for everything that reads outside text. It is not part of CI:
//! `FUZZ_SECONDS=600 FUZZ_SEED=1 cargo test --lib fuzz -- --ignored`
//!
//! Each round damages the sample's files, rows and trace lines, then runs every analysis and view.

use crate::analysis::{Inspector, diff, lint::lint, matrix::matrix};
use crate::model::{CallRef, Format, Period, Scene, Settings, SourceChoice};
use crate::output::{html, json, transcript, views, wire::wire, wrap::wrap};
use crate::project::Projector;
use crate::source::{Loader, Locations, demo, usage};
use fastrand::Rng;
use std::path::Path;
use std::sync::Arc;

#[rustfmt::skip]
const PIECES: [&str; 36] = [
    "\n", "\r\n", "\u{feff}", "🌱", "\\ud83c", "\\udbfe\\udc3c", "\\n\\n---\\n\\n", "\n---\n", "\n## ", "#", "```", "`", "<!-- scope: ", "-->", "<!--\n", "：",
    "null", "[]", "{}", "\"\"", "-1", "1e999", "9007199254740993", "0", "\"", "\\", ":", ",", "${", "}", "\t", "\0", "[redacted]", "[Turn context]",
    "## AGENTS.md\\n", "[Host context]",
];

fn mutate(random: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..40));
        // Replacing a whole value keeps JSON valid, which reaches deeper.
        let value = text[start..].find("\":").map(|at| start + at + 2).and_then(|from| {
            let mut values = serde_json::Deserializer::from_str(&text[from..])
                .into_iter::<serde::de::IgnoredAny>();
            values.next()?.ok().map(|_| from..from + values.byte_offset())
        });
        match (random.u8(..5), value) {
            (0 | 1, Some(value)) => text.replace_range(value, PIECES[random.usize(16..24)]),
            (2, _) => text.replace_range(start..end, ""),
            _ => text.insert_str(start, PIECES[random.usize(..PIECES.len())]),
        }
    }
    text
}

fn damage(random: &mut Rng, root: &Path) {
    let traces = ["17", "18", "19"].map(|day| format!("data/agent-traces/2026-11-{day}.jsonl"));
    std::fs::write(root.join(".env"), "A=\"x\"\nexport B='y' # z\n").unwrap();
    let names = ["AGENTS.md", "SOUL.md", "zhin.config.yml", ".env", "skills/book-notes/SKILL.md"]
        .into_iter()
        .chain(traces.iter().map(String::as_str));
    for path in names.map(|name| root.join(name)) {
        let text = std::fs::read_to_string(&path).unwrap();
        let odds = if path.ends_with("zhin.config.yml") { 40 } else { 3 };
        let lines = text
            .split_inclusive('\n')
            .map(|line| if random.u8(..odds) == 0 { mutate(random, line) } else { line.into() });
        std::fs::write(&path, lines.collect::<String>()).unwrap();
    }
}

fn round(seed: u64) {
    let (random, folder) = (&mut Rng::with_seed(seed), demo::unpack_sample(false).unwrap());
    damage(random, folder.path());
    let mut loader = Loader::new(Locations {
        root: folder.path().into(),
        traces: None,
        database: None,
        environment: String::new(),
    });
    loader.chosen = random.bool().then(|| "demo:bot1:private:30001".into());
    loader.reload_traces();
    loader.reload_store();
    usage::scan(&loader.locations.trace_folder(), Period { since: 0.0, until: None }, &|_, _| {});
    let mut snapshot = loader.snapshot();
    for row in &mut Arc::make_mut(&mut snapshot.session).rows {
        match random.u8(..30) {
            0..5 => row.payload = mutate(random, &row.payload).into(),
            5 => row.parent = Some(random.i64(0..70)),
            6 => row.timestamp = random.i64(-8_640_000_000_000_000..8_640_000_000_000_000),
            _ => {}
        }
    }
    let settings = Settings {
        scene: random.choice(Scene::ALL).filter(|_| random.bool()),
        format: random.choice(Format::ALL).filter(|_| random.bool()),
        ..Settings::default()
    };
    let inspector = Inspector {
        projector: Projector::new(snapshot, None),
        tokenizer: Arc::default(),
        settings,
        source: SourceChoice::Auto,
    };
    let (workspace, columns) = (inspector.projector.workspace(), random.usize(..100));
    let turn = random.usize(..=inspector.conversation().turns.len());
    let at =
        CallRef { turn, call: random.usize(1..=inspector.conversation().calls_of(turn).count()) };
    let (inspection, lints, why) =
        (inspector.inspect(at), lint(workspace, &inspector.tokenizer), inspector.why(turn));
    let mut request = inspection.request.clone();
    if let Some(recording) = &request.recording {
        assert_eq!(
            crate::model::joined(request.in_area(crate::model::Area::System)),
            recording["system"].as_str().unwrap_or_default()
        );
    }
    inspector.mark_first_change(&mut request);
    crate::analysis::annotate::mark_lints(&mut request, &lints);
    let docs = [
        transcript::entries(&request, true)
            .iter()
            .map(|entry| transcript::render(&request, entry, None))
            .collect(),
        request
            .blocks
            .iter()
            .flat_map(|block| {
                views::detail::detail(&request, inspector.conversation(), block, None, columns)
            })
            .take(200)
            .collect(),
        views::findings::why(&inspector, &why, &inspector.ledger(at), columns),
        views::findings::check(&lints),
        views::scope::matrix(
            &matrix(&workspace.bootstrap, "Zhin", &inspector.tokenizer),
            &lints,
            &inspector.tokenizer,
            columns,
        ),
        views::diff::diff(
            &inspector,
            &diff::compare(inspector.previous_request(at), request.clone(), &inspector.tokenizer),
        ),
        views::wire::wire(&wire(&request, workspace), &request),
        views::timeline::timeline(&inspector, &inspector.timeline(turn, 3), at, columns),
    ];
    assert!(
        docs.iter()
            .flatten()
            .flat_map(|line| wrap(line, columns))
            .all(|row| crate::output::wrap::row_width(&row) <= columns)
    );
    assert!(crate::js::parse(&json::text(&json::show(&inspection, &inspector.tokenizer))).is_ok());
    assert!(!html::page(request, &[], &[]).contains("<script"));
    if seed.is_multiple_of(8) {
        views::replay::replay(&inspector.replay(), columns);
    }
}

#[test]
#[ignore = "the fuzzer runs for FUZZ_SECONDS, outside CI"]
fn fuzz() {
    let number = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |value| value.parse().unwrap())
    };
    let (first, started) = (number("FUZZ_SEED", 1), std::time::Instant::now());
    let seeds: Vec<u64> = (first..)
        .take_while(|_| started.elapsed().as_secs() < number("FUZZ_SECONDS", 60))
        .filter(|&seed| std::panic::catch_unwind(|| round(seed)).is_err())
        .take(5)
        .collect();
    assert!(seeds.is_empty(), "these seeds fail: {seeds:?}");
}
