
/* Each function is a macro for the one in the library that suits the compiler's flags. */
#if defined(__riscv)
#  if __riscv_xlen != 32 || !defined(__riscv_float_abi_soft) || defined(__riscv_abi_rve)
#    error "detprep: the RISC-V library is for -mabi=ilp32. docs/c-api.md shows how to build others"
#  elif !defined(__riscv_div) || !(defined(__riscv_compressed) || defined(__riscv_zca))
#    error "detprep: the RISC-V library needs the M and C extensions"
#  endif
#  define DETPREP_CHOSEN(name) name##_rv32
#  ifndef DETPREP_HAS_RV32
#    error "detprep: these flags need `cargo xtask capi --cmake --board rv32`"
#  endif
#elif !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
#  error "detprep: no -mcpu or -march names a Cortex-M or RISC-V. docs/c-api.md shows how to build for others"
#elif defined(__ARM_BIG_ENDIAN)
#  error "detprep: every library is little-endian"
#elif !defined(__ARM_FEATURE_DSP) && defined(__ARM_PCS_VFP)
#  error "detprep: no library has hard float without DSP instructions. Use -mfloat-abi=softfp"
#elif !defined(__ARM_FEATURE_DSP)
#  define DETPREP_CHOSEN(name) name##_m0
#  ifndef DETPREP_HAS_M0
#    error "detprep: these flags need `cargo xtask capi --cmake --board m0`"
#  endif
#elif !defined(__ARM_FP) || (!defined(__ARM_PCS_VFP) && __ARM_ARCH < 8)
#  ifdef __ARM_PCS_VFP
#    error "detprep: no library has hard float without an FPU. Use -mfloat-abi=softfp"
#  endif
#  define DETPREP_CHOSEN(name) name##_m4_soft
#  ifndef DETPREP_HAS_M4_SOFT
#    error "detprep: these flags need `cargo xtask capi --cmake --board m4-soft`"
#  endif
#elif !defined(__ARM_PCS_VFP)
#  define DETPREP_CHOSEN(name) name##_m33_softfp
#  ifndef DETPREP_HAS_M33_SOFTFP
#    error "detprep: these flags need `cargo xtask capi --cmake --board m33-softfp`"
#  endif
/* Bit 3 of __ARM_FP is double precision, and bit 1 of __ARM_FEATURE_MVE is Helium's floats. */
#elif defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2) && (__ARM_FP & 8)
#  define DETPREP_CHOSEN(name) name##_m55
#  ifndef DETPREP_HAS_M55
#    error "detprep: these flags need `cargo xtask capi --cmake --board m55`"
#  endif
#elif __ARM_ARCH >= 8
#  define DETPREP_CHOSEN(name) name##_m33
#  ifndef DETPREP_HAS_M33
#    error "detprep: these flags need `cargo xtask capi --cmake --board m33`"
#  endif
#elif __ARM_FP & 8
#  define DETPREP_CHOSEN(name) name##_m7
#  ifndef DETPREP_HAS_M7
#    error "detprep: these flags need `cargo xtask capi --cmake --board m7`"
#  endif
#else
#  define DETPREP_CHOSEN(name) name##_m4
#  ifndef DETPREP_HAS_M4
#    error "detprep: these flags need `cargo xtask capi --cmake --board m4`"
#  endif
#endif

