; Stands in for v_fma_f16 on a CPU. The sum in f64, rounded to odd in f32, narrows rightly.
define internal half @half_fma(half %a, half %b, half %c) {
  %a64 = fpext half %a to double
  %b64 = fpext half %b to double
  %c64 = fpext half %c to double
  %product = fmul double %a64, %b64
  %sum = fadd double %product, %c64
  %bits = bitcast double %sum to i64
  %low = and i64 %bits, 536870911
  %sticky = add i64 %low, 536870911
  %marked = or i64 %bits, %sticky
  %odd = and i64 %marked, -536870912
  %double = bitcast i64 %odd to double
  %single = fptrunc double %double to float
  %half = fptrunc float %single to half
  ret half %half
}
