ENTRY(reset)
SECTIONS {
    .bss 0x8000 (NOLOAD) : { *(.bss*) }
    .text 0xf0000 : { *(.start) *(.text*) *(.rodata*) . = 0xfff0; *(.reset) }
    /DISCARD/ : { *(*) }
}
