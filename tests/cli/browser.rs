use crate::harness::*;

#[test]
#[ignore = "needs Chromium; .ci/run installs it and runs this test"]
fn in_a_real_browser_markup_in_a_message_stays_text() {
    let bot = Bot::sample();
    let markup =
        "</style><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">";
    bot.write("TOOLS.md", format!("# {markup}\n## {markup}\n<!-- scope: master -->\n{markup}"));
    bot.append(&[user(markup)]);
    // Without its policy, the page has only its escaping to keep it safe.
    let page = bot.run(&["show", "--format", "html"]).out;
    assert_has(&page, &["default-src 'none'"]);
    bot.write("page.html", page.replace("Content-Security-Policy", "ignored"));
    let mut chromium = std::process::Command::new("chromium");
    chromium.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom".split(' '));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&bot.root().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", bot.root().join("profile").display()));
    let output = chromium
        .arg(url::Url::from_file_path(bot.root().join("page.html")).unwrap().as_str())
        .output()
        .unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    assert_has(
        &dom,
        &[
            "<title>zhin-inspect</title>",
            "&lt;/style&gt;&lt;script&gt;document.title='run'&lt;/script&gt;",
            "<nav>",
            "unscoped-section",
            "cache breakpoint",
        ],
    );
    assert_eq!(
        ["<script", "<img", "<link", "</style>"].map(|tag| dom.matches(tag).count()),
        [0, 0, 0, 1]
    );
}
