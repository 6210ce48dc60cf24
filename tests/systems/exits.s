# A dynamic 32-bit program that needs only a loader, and exits with 7.
.globl _start
_start:
  mov $1, %eax
  mov $7, %ebx
  int $0x80
.section .note.GNU-stack
