//! Zhin's own reports.

use super::options::{Flags, Options};
use crate::model::{Cancel, items, strings};
use crate::render::Presenter;
use crate::source::usage::scan;
use crate::testing::{assert_json, data, read_json};
use jiff::tz::TimeZone;
use serde_json::json;

#[test]
fn reports_equal_zhins() {
    let cases = read_json("vectors/usage/expected.json");
    assert_eq!(items(&cases).len(), 15);
    for case in items(&cases) {
        let name = case["name"].to_string();
        let args = strings(&case["args"]);
        let flag =
            |flag: &str| args.iter().position(|arg| arg == flag).map(|at| args[at + 1].clone());
        let flags = Flags {
            days: flag("--days"),
            since: flag("--since"),
            until: flag("--until"),
            session: flag("--session"),
            zone: flag("--tz"),
        };
        let options = Options::resolve(
            &flags,
            case["now"].as_i64().unwrap(),
            &TimeZone::get(case["env_tz"].as_str().unwrap()).unwrap(),
        );
        assert_eq!(options.is_err(), case["exit_code"] == 1, "{name}");
        let Ok(options) = options else { continue };
        assert_json(
            &json!([options.period.since, options.period.until]),
            &json!([case["window"]["since"], case["window"]["until"]]),
            &name,
        );
        let scan = scan(
            &data("vectors/usage").join(case["dir"].as_str().unwrap()),
            options.period,
            &|_, _| {},
            &Cancel::default(),
        );
        let report = crate::reports::usage::json::usage(
            &super::report(&scan, &options),
            &Presenter::default(),
        );
        assert_eq!(crate::js::pretty(&report), crate::js::pretty(&case["report"]), "{name}");
    }
}
