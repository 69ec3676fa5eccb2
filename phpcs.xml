<?xml version="1.0"?>
<ruleset name="gapless">
  <file>sdk/php/src</file>
  <file>examples/php</file>
  <file>examples/laravel</file>
  <file>test/process/testdata</file>
  <exclude-pattern>*/vendor/*</exclude-pattern>
  <arg name="extensions" value="php"/>

  <rule ref="PSR12"/>
  <rule ref="Generic.PHP.Syntax"/>
  <rule ref="Generic.PHP.RequireStrictTypes"/>
  <rule ref="Generic.PHP.DeprecatedFunctions"/>
  <rule ref="Generic.PHP.NoSilencedErrors"/>
  <rule ref="Generic.Metrics"/>
  <rule ref="Squiz.Scope.StaticThisUsage"/>
  <rule ref="Generic.CodeAnalysis"/>
  <rule ref="Generic.CodeAnalysis.UnusedFunctionParameter"><exclude-pattern>*/testdata/*</exclude-pattern></rule>
  <!-- A script both declares and runs. -->
  <rule ref="PSR1.Files.SideEffects"><include-pattern>*/sdk/*</include-pattern></rule>
</ruleset>
