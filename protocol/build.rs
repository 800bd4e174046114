//! Generates the gRPC code from `proto/`, with no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    #[cfg(feature = "grpc")]
    {
        let mut compiler = protox::Compiler::new(["proto"])?;
        compiler
            .include_imports(true)
            .include_source_info(true)
            .open_file("wakeful/v1/wakeful.proto")?;
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
        std::fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
        tonic_prost_build::configure()
            .skip_debug([".wakeful.v1.Environment"])
            .compile_fds(compiler.file_descriptor_set())?;
        tonic_prost_build::compile_fds(protox::compile(["wakeful/peer/v1.proto"], ["proto"])?)?;
    }
    Ok(())
}
