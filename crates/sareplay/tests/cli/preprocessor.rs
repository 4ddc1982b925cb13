use crate::workdir::{Workdir, repository};

const INSTALL: &str = "preprocessor install --when_exception_use_original";
const APPLE: &[u8] = r#"{"payload":{"properties":{"product_name":"苹果"}}}"#.as_bytes();

#[test]
fn the_vendors_commands() {
    let (dir, mut transcript) = (Workdir::new(), String::new());
    for command in [
        "info",
        "install --when_exception_use_original YES -c 'com.sensorsdata.SamplePreProcessor2, SamplePreProcessor' --with-integrator-stop",
        "run",
        "modify -i 1,2 -a 100 -t 0 -o 2,1 -u yes",
        "run",
        "run -c SamplePreProcessor",
        "install --when_exception_use_original no -c SamplePreProcessor",
        "uninstall -c SamplePreProcessor",
        "install --when_exception_use_original no --class drop",
        "uninstall --id 1",
        "uninstall -a",
    ] {
        transcript += &format!(
            "$ {command}\n{}",
            dir.feed(&format!("preprocessor {command}"), APPLE).exits(0)
        );
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_failed_command_leaves_the_store_as_it_was() {
    let dir = Workdir::new().with("script", "#!/bin/sh\n").with("cut.jar", "PK\x03\x04");
    dir.run("preprocessor run").says("no preprocessor is installed").exits(2);
    dir.run(&format!("{INSTALL} no -c SamplePreProcessor,SamplePreProcessor2")).exits(0);
    let before = dir.read("home/preprocessors.json");
    for (command, says) in [
        (&*format!("{INSTALL} no -c drop,com.example.Absent"), "cannot load com.example.Absent"),
        (&format!("{INSTALL} no -c map"), "missing field `from`"),
        (&format!("{INSTALL} maybe -c drop"), "yes or no"),
        (&format!("{INSTALL} no -p script"), "neither a JAR nor a binary"),
        (&format!("{INSTALL} no -p cut.jar"), "cannot read"),
        ("preprocessor install -c drop", "--when_exception_use_original"),
        ("preprocessor modify -i 1 -a 5 -o 1,1", "each of [1, 2] once"),
        ("preprocessor modify -i 1,3 -a 5", "the id 3"),
        ("preprocessor modify -a 5", "--id"),
        ("preprocessor uninstall -c SamplePreProcessor,Other", "Other is not installed"),
    ] {
        dir.run(command).says(says).exits(2);
        assert!(
            dir.read("home/preprocessors.json") == before
                && dir.path("home").read_dir().unwrap().count() == 1
        );
    }
    dir.write("home/preprocessors.json", r#"{"version":2}"#);
    dir.run("preprocessor info").says("a newer sareplay").exits(2);
}

#[test]
fn commands_at_once_lose_no_change() {
    let dir = Workdir::new();
    let children = Vec::from_iter(
        (0..8).map(|n| dir.command(&format!("{INSTALL} no -c p{n}.drop")).spawn().unwrap()),
    );
    children.into_iter().for_each(|child| _ = crate::workdir::Ran::from(child).exits(0));
    assert!(dir.run("preprocessor info").exits(0).ends_with("[1, 2, 3, 4, 5, 6, 7, 8]\n"));
}

#[test]
fn every_command_takes_the_installed_chain() {
    let dir =
        Workdir::new().with("in", APPLE).with("empty", "").with("rows", "u,product_name\n1,梨\n");
    dir.run(&format!("{INSTALL} no -c SamplePreProcessor")).exits(0);
    for command in [
        "run in --chain installed",
        "diff in --old empty --new installed",
        "import csv_profile -df u -f rows -O - --chain installed",
    ] {
        assert!(dir.run(command).stdout.contains("水果"), "{command}");
    }
    dir.run("test case --from in --chain installed --accept").exits(0);
    dir.run("preprocessor uninstall -a").exits(0);
    dir.run("test case").exits(0);
}

#[test]
fn new_overwrites_nothing() {
    let dir = Workdir::new().with("taken/file", "");
    dir.run("new taken").says("exists").exits(2);
    dir.run("new fresh --sareplay taken").says("--sareplay").exits(2);
    dir.run("new '清洗 1' --sareplay https://example.com/sareplay.git").exits(0);
    let manifest = dir.read("清洗 1/Cargo.toml");
    assert!(
        manifest.contains(r#"name = "processors""#)
            && manifest.contains("\ngit = \"https://example.com/sareplay.git\"\n")
    );
    assert_eq!(dir.names(), ["taken", "清洗 1"]);
}

fn from_script(name: &str) -> String {
    std::env::var(name).expect("run these through scripts/integration.sh")
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_users_binary_takes_over() {
    let dir = Workdir::new().with("in", APPLE).with("chain", "[[stage]]\nuse = 'Fruit'");
    std::fs::copy(from_script("OWN_BINARY"), dir.path("cleaner")).unwrap();
    assert!(dir.feed("preprocessor run -p cleaner -c Fruit", APPLE).exits(0).contains("水果"));
    dir.run(&format!("{INSTALL} no -p cleaner -c com.example.Fruit")).exits(0);
    std::fs::remove_file(dir.path("cleaner")).unwrap();
    dir.run(&format!("{INSTALL} no -c SamplePreProcessor2")).exits(0);
    assert!(dir.feed("preprocessor run", APPLE).exits(0).contains("吃的"));
    assert!(dir.feed("run - --chain installed", APPLE).exits(0).contains("吃的"));
    assert!(dir.run("run in --chain chain").exits(0).contains("水果"));
    dir.run(&format!("preprocessor modify -p {}", env!("CARGO_BIN_EXE_sareplay")))
        .says("cannot load com.example.Fruit")
        .exits(2);
    dir.run("preprocessor uninstall -a").exits(0);
    assert_eq!(dir.path("home").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_users_binary_names_the_feature_that_it_lacks() {
    let script = "[[stage]]\nuse = 'convert'\nfields.n = [{ type = 'IfElse' }]";
    let jar = "[[stage]]\nuse = 'jar'\npath = 'lib'\nclass = 'Any'";
    let dir = Workdir::new().with("in", APPLE).with("script", script).with("jar", jar);
    for (arguments, feature) in [
        ("run in --chain script", "scripts"),
        ("run in --chain jar", "jar"),
        ("run in -o http://127.0.0.1:1/sa", "deliver"),
        ("serve --listen 0 -o out", "serve"),
        ("import mysql_profile -i 127.0.0.1 -P 1 -u me -p x -d db -q x -df id -O out", "databases"),
    ] {
        let mut command = std::process::Command::new(from_script("OWN_BINARY"));
        let ran = command.args(arguments.split(' ')).current_dir(dir.path("")).output().unwrap();
        let said = String::from_utf8(ran.stderr).unwrap();
        assert!(said.contains(&format!("cargo feature `{feature}`")), "{said}");
        assert_eq!(ran.status.code(), Some(2));
    }
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn a_jar_equals_its_port() {
    let jars = from_script("JARS");
    let dir = Workdir::new()
        .with_fixture("shop")
        .with_fixture("sdk")
        .with("rust", "[[stage]]\nuse = 'SamplePreProcessor'");
    dir.write(
        "java",
        format!("[[stage]]\nuse = 'jar'\npath = '{jars}/whole'\nclass = 'com.example.Classifier'"),
    );
    dir.run("diff fixtures/shop/logs fixtures/sdk --old java --new rust")
        .says(" 0 changed")
        .exits(0);
    dir.run("test case --from fixtures/shop/logs --chain java --accept").exits(0);
    assert!(dir.read("case/expected.jsonl").contains("饮料"));

    dir.run(&format!(
        "{INSTALL} no -p {jars}/whole -c com.example.Classifier,com.example.SamplePreProcessor2"
    ))
    .exits(0);
    assert!(dir.feed("preprocessor run", APPLE).exits(0).contains("吃的"));
    dir.run(&format!("preprocessor modify -p {jars}/bare.jar"))
        .says("cannot load com.example.Classifier")
        .says("jackson")
        .exits(2);
    let tutorial = std::fs::read_to_string(repository().join("docs/processors.md")).unwrap();
    let source =
        std::fs::read_to_string(repository().join("fixtures/java/Classifier.java")).unwrap();
    assert!(
        source.ends_with(
            tutorial.split("```").find_map(|block| block.strip_prefix("java\n")).unwrap()
        )
    );
}

#[test]
#[ignore = "needs scripts/integration.sh"]
fn an_unruly_jar() {
    let run = |class: &str, more: &str, orders: &[&str]| {
        let chain = format!(
            "[[stage]]\nuse = 'jar'\npath = '{}/bare.jar'\nclass = 'com.example.{class}'\n{more}",
            from_script("JARS")
        );
        let dir = Workdir::new().with("chain", chain).with(
            "in",
            String::from_iter(orders.iter().map(|it| format!("{{\"do\":\"{it}\"}}\n"))),
        );
        dir.run("run in --chain chain --rejects r --request project=p --request ip=::1 --request time=5")
    };
    let ran = run(
        "Unruly",
        "batch_size = 3\njava_options = ['-Xlog:gc']",
        &["tell", "print", "drop", "multiply", "throw", "garble"],
    );
    let ran = ran
        .says("to System.out")
        .says("to the descriptor")
        .says("in:5: java.lang.IllegalStateException: told to at com.example.Unruly");
    assert_eq!(
        ran.says("2 rejected").exits(1),
        r#"{"batch":3,"request":"p null ::1 null null 5"}
{"do":"print"}
{"n":1}
{"n":"😀\ud800"}
{"do":"multiply"}
"#
    );
    assert_eq!(run("Unruly", "on_error = 'original'", &["throw"]).exits(0), "{\"do\":\"throw\"}\n");
    assert_eq!(run("Unruly$Old", "", &["drop", "a"]).exits(0), "{\"DO\":\"A\",\"IP\":\"::1\"}\n");
    run("Unruly", "on_error = 'original'", &["print", "exit"])
        .says("the JVM ended (exit status: 7)")
        .exits(2);
    run("Unruly", "hang_seconds = 1", &["hang"]).says("no answer for 1s").exits(2);
    run("Absent", "", &[]).says("ClassNotFoundException").exits(2);
}
