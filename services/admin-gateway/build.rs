//! Has the gateway compiled again when the WebUI that it embeds is built or changes.

fn main() -> std::io::Result<()> {
    // Cargo takes a missing path for one that always changes.
    let watched = if std::path::Path::new("../../web/dist").exists() { "../../web/dist" } else { "../../web" };
    println!("cargo::rerun-if-changed={watched}");
    falcon_link::compactly()
}
