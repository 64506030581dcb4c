{{/*
The day on which a certificate ends, as 20361225, given it as a Secret holds it. Helm cannot parse one, so this finds
its validity in the DER: two times in a row, each a UTCTime (tag 0x17, for years to 2049) or a GeneralizedTime (0x18).
*/}}
{{- define "healthbridge.lastDay" -}}
{{- $der := b64dec . | regexFind `CERTIFICATE-----[^-]+` | trimPrefix "CERTIFICATE-----" | nospace | b64dec -}}
{{- $end := regexFind `(\x17\x0d\d{12}Z|\x18\x0f\d{14}Z){2}` $der | regexFind `\d+Z$` -}}
{{ printf "20%s" $end | trunc -15 | trunc 8 }}
{{- end }}

{{/*
The last day of the certificate in a Secret's data, if an upgrade keeps it. That is unless it is incomplete or has under
90 days left. Otherwise this is empty.
*/}}
{{- define "healthbridge.keptUntil" -}}
{{- if and (get . "ca.crt") (get . "tls.crt") (get . "tls.key") -}}
{{- $lastDay := include "healthbridge.lastDay" (get . "tls.crt") -}}
{{- if ge (atoi $lastDay) (include "healthbridge.dayIn" 90 | atoi) }}{{ $lastDay }}{{ end -}}
{{- end -}}
{{- end }}

{{- define "healthbridge.dayIn" -}}
{{ dateInZone "20060102" (now | dateModify (printf "%dh" (mul . 24))) "UTC" }}
{{- end }}

{{/* The days that a certificate made by Helm lasts. */}}
{{- define "healthbridge.lifetime" }}3650{{ end }}

{{/* The data of the installed Secret, as YAML. It is empty at an install, and for tools that only render the chart. */}}
{{- define "healthbridge.installedTLS" -}}
{{ (lookup "v1" "Secret" .Release.Namespace (include "healthbridge.secret" .)).data | default dict | toYaml }}
{{- end }}

{{/*
The data that the Secret is to have, as YAML. A new certificate has a new CA, since no CA's key is kept. The old CA stays
in ca.crt, so that API servers trust the old replicas until they have gone.
*/}}
{{- define "healthbridge.tls" -}}
{{- $tls := include "healthbridge.installedTLS" . | fromYaml -}}
{{- if not (include "healthbridge.keptUntil" $tls) -}}
{{- $days := include "healthbridge.lifetime" . | atoi -}}
{{- $ca := genCA "healthbridge-inject CA" $days -}}
{{- $cert := genSignedCert "healthbridge-inject" nil (list (include "healthbridge.host" .)) $days $ca -}}
{{- $bundle := print $ca.Cert (get $tls "ca.crt" | b64dec) -}}
{{- $tls = dict "ca.crt" (b64enc $bundle) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) -}}
{{- end -}}
{{ toYaml $tls }}
{{- end }}

{{/* The last day of the certificate that healthbridge.tls gives. */}}
{{- define "healthbridge.expiry" -}}
{{- $kept := include "healthbridge.installedTLS" . | fromYaml | include "healthbridge.keptUntil" -}}
{{ $kept | default (include "healthbridge.lifetime" . | include "healthbridge.dayIn") }}
{{- end }}
