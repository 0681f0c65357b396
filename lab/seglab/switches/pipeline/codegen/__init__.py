"""Translation of BMv2 JSON to LLVM IR. It is imported only when the cache has no machine code for a program."""
