fn main() -> std::io::Result<()> {
    falcon_link::compactly()
}
