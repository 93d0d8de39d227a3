"""The kind of work that each mnemonic does, after the instruction tables in NVIDIA's manuals."""

from functools import lru_cache

OPCODE_MASK = 0xFFF
"""Of a 16-byte instruction."""

UNKNOWN = "unknown"
"""Stands for the opcode of code that no disassembler at hand reads."""

_SASS = {
    "integer": """
        ABS BFE BFI BMSK BREV FLO IABS IADD IADD3 IADD32 IADD32I ICMP IDP IDP4A IMAD IMAD32 IMAD32I IMADSP IMAX IMIN
        IMNMX IMUL IMUL32 IMUL32I ISAD ISCADD ISCADD32I ISET ISETP LEA LOP LOP3 LOP32I POPC SGXT SHF SHL SHR VABSDIFF
        VABSDIFF2 VABSDIFF4 VADD VADD2 VADD4 VIADD VIADDMNMX VIMNMX VIMNMX3 VMAD VMNMX VMNMX2 VMNMX4 VSEL2 VSEL4 VSET
        VISET VSET2 VSET4 VSETP VSHL VSHR XMAD
    """,
    "fp16": "HADD2 HADD2_32I HFMA2 HFMA2_32I HMNMX2 HMUL2 HMUL2_32I HSET2 HSETP2 VHMNMX FHADD FHFMA",
    "fp32": """
        FADD FADD2 FADD32 FADD32I FCHK FCMP FFMA FFMA2 FFMA32I FMAD FMAD32 FMAD32I FMAX FMIN FMNMX FMNMX3 FMUL FMUL2
        FMUL32 FMUL32I FSEL FSET FSETP FSWZ FSWZADD
    """,
    "fp64": "DADD DFMA DMAX DMIN DMNMX DMUL DSET DSETP",
    "special function": "COS EX2 LG2 MUFU RCP RCP32 RRO RSQ SIN",
    "tensor": """
        BGMMA BMMA DMMA HGMMA HMMA IGMMA IMMA LDT LDTM OMMA QGMMA QMMA STT STTM UTCATOMSWS UTCBAR UTCCP UTCHMMA
        UTCIMMA UTCOMMA UTCQMMA UTCSHIFT WARPGROUP WARPGROUPSET
    """,
    "conversion": "F2F F2FP F2I F2IP FRND I2F I2FP I2I I2IP",
    "move": "A2R ADA B2R C2R CS2R LEPC MOV MOV32 MOV32I MOVM MVC MVI PRMT R2A R2B R2C S2R SEL",
    "predicate": "CSET CSETP P2R PLOP3 PSET PSETP R2P",
    "warp": "CREDUX ELECT MATCH REDUX SHFL VOTE",
    "memory": """
        ATOM ATOMG ATOMS CCTL CCTLL CCTLT ERRBAR FENCE G2R GATOM GLD GRED GST LD LDC LDG LDGDEPBAR LDGMC LDGSTS LDL
        LDLK LDS LDSLK LDSM LDU LLD LST MEMBAR QSPC R2G RED REDAS REDG ST STAS STG STL STS STSCUL STSM STSUL STUL
        SYNCS SYNCSU UBLKCP UBLKL2CCTL UBLKPF UBLKRED USYNCS UTMACCTL UTMACMDFLUSH UTMALDG UTMAPF UTMAREDG UTMASTG
    """,
    "texture": """
        SUATOM SUBFM SUCLAMP SUEAU SULD SULDGA SULEA SUQ SURED SUST SUSTGA TEX TEXDEPBAR TEXS TLD TLD4 TLD4S TLDS TMML
        TXD TXQ
    """,
    "uniform": """
        CS2UR LDCU R2UR S2UR UBMSK UBREV UCLEA UF2F UF2FP UF2I UF2IP UFADD UFFMA UFHADD UFHFMA UFLO UFMNMX UFMUL UFRND
        UFSEL UFSET UFSETP UI2F UI2FP UI2I UI2IP UIABS UIADD3 UIMAD UIMNMX UISETP ULDC ULEA ULEPC ULOP ULOP3 ULOP32I
        UMOV UP2UR UPLOP3 UPOPC UPRMT UPSETP UR2UP USEL USGXT USHF USHL USHR UVIADD UVIMNMX VOTEU
    """,
    "control": """
        BMOV BPT BRA BREAK BRK BRX BRXU BSSY BSYNC CAL CALL CONT ENDCOLLECTIVE EXIT JCAL JMP JMX JMXU KILL LONGJMP
        NANOSLEEP PBK PCNT PEXIT PLONGJMP PREEXIT PRET RET RPCMOV RTT SSY SYNC TRAP WARPSYNC YIELD
    """,
    "barrier": "ACQBULK ACQSHMINIT ARRIVES BAR CGAERRBAR DEPBAR UCGABAR_ARV UCGABAR_WAIT",
    "other": "GETLMEMBASE NOP PMTRIG SETCTAID SETLMEMBASE UGETNEXTWORKID UMEMSETS USETMAXREG USETSHMSZ UVIRTCOUNT",
}

_PTX = {
    "arithmetic": """
        abs add addc bfe bfi bfind bmsk brev clz copysign div dp2a dp4a fma fns mad mad24 madc max min mul mul24 neg
        popc rem sad sub subc szext testp
    """,
    "logic": "and cnot lop3 not or selp set setp shf shl shr slct xor",
    "special function": "cos ex2 lg2 rcp rsqrt sin sqrt tanh",
    "tensor": "mma tcgen05 wgmma wmma",
    "conversion": "cvt cvta",
    "move": "mov movmatrix prmt",
    "warp": "activemask elect match redux shfl vote",
    "memory": "atom cp fence ld ldmatrix ldu membar multimem prefetch prefetchu red st stmatrix",
    "texture": "suld suq sured sust tex tld4 txq",
    "control": "bra brkpt brx call exit nanosleep ret trap",
    "barrier": "bar barrier mbarrier",
}

SASS_CLASSES = {opcode: kind for kind, opcodes in _SASS.items() for opcode in opcodes.split()}
_CLASSES = SASS_CLASSES | {opcode: kind for kind, opcodes in _PTX.items() for opcode in opcodes.split()}


@lru_cache(maxsize=1024)
def class_of(opcode: str) -> str:
    return UNKNOWN if opcode == UNKNOWN else _CLASSES.get(opcode, "other")
