' The ramanlive bridge. Run it inside LabSpec 6 and leave it running. It ends when a file
' named "stop" appears in its folder.
'
' ramanlive writes ID.request, which holds five whole numbers so that no locale can misread them:
'     frames, exposure in microseconds, accumulations, centre in picometres (0: as it is), version
' This script renames it ID.running, writes ID-1.result, ID-2.result and so on, and deletes
' ID.running at the end, or as soon as ID.cancel appears. For 0 frames it writes only ID-0.result.
' Results are key=value lines in UTF-16, with numbers in the decimal mark of this computer.
Option Explicit

Dim bridgeFolder, bridgeFiles
bridgeFolder = "FOLDER"

Const BRIDGE_VERSION = 1
Const BRIDGE_SPECTRUM = 100  ' one spectrum, with no spike removal: that would erase narrow lines
Const BRIDGE_TEMPERATURE = 4
Const BRIDGE_CANCEL = 8
Const BRIDGE_REMOVE_DATA = 2
Const BRIDGE_NONE = -1
Const BRIDGE_CANCELLED = -2

Set bridgeFiles = CreateObject("Scripting.FileSystemObject")
BridgeMain

Sub BridgeMain()
    Dim requestId
    ' A request from before this start has no one waiting for it, and must not expose a sample.
    BridgeDelete "*.request"
    BridgeDelete "*.running"
    BridgeDelete "stop"
    Do Until BridgeHas("stop")
        requestId = BridgeClaim()
        If requestId = "" Then
            LabSpec.Pause 20
        Else
            BridgeServeSafely requestId
        End If
    Loop
    BridgeDelete "stop"
End Sub

' The ID of a request that is now ours, or "". ramanlive may withdraw one at any moment.
Function BridgeClaim()
    Dim entry, requestId
    BridgeClaim = ""
    On Error Resume Next
    For Each entry In bridgeFiles.GetFolder(bridgeFolder).Files
        If Right(entry.Name, 8) = ".request" Then
            requestId = Left(entry.Name, Len(entry.Name) - 8)
            bridgeFiles.MoveFile BridgePath(requestId & ".request"), BridgePath(requestId & ".running")
            If Err.Number = 0 Then
                BridgeClaim = requestId
                Exit Function
            End If
        End If
        Err.Clear
    Next
End Function

Sub BridgeServeSafely(requestId)
    Dim frame, problem
    frame = 0
    On Error Resume Next
    BridgeServe requestId, frame
    If Err.Number <> 0 Then
        problem = Replace(Err.Number & " " & Err.Description, vbLf, " ")
        LabSpec.Acq BRIDGE_CANCEL, 0, 0, 0, 0
        BridgeWrite requestId, frame, "error=" & problem
    End If
    BridgeDelete requestId & ".running"
    BridgeDelete requestId & ".cancel"
End Sub

' `frame` is passed by reference, so that an error is reported in place of the frame it hit.
Sub BridgeServe(requestId, frame)
    Dim stream, fields, nFrames, centreNm, dataId
    Set stream = bridgeFiles.OpenTextFile(BridgePath(requestId & ".running"))
    fields = Split(stream.ReadLine(), " ")
    stream.Close
    nFrames = CLng(fields(0))
    If nFrames = 0 Or CLng(fields(4)) <> BRIDGE_VERSION Then
        BridgeWrite requestId, 0, "version=" & BRIDGE_VERSION & vbLf & BridgeTemperature()
        Exit Sub
    End If
    centreNm = CDbl(fields(3)) / 1000
    Do While frame < nFrames And Not BridgeCancelled(requestId)
        frame = frame + 1
        dataId = BridgeAcquire(requestId, CDbl(fields(1)) / 1000000, CLng(fields(2)), centreNm)
        If dataId > 0 Then
            BridgeWrite requestId, frame, BridgeSpectrum(dataId)
            BridgeForget dataId
        ElseIf Not BridgeCancelled(requestId) Then
            BridgeWrite requestId, frame, "lost=the acquisition was cancelled in LabSpec"
        End If
    Loop
End Sub

' The id of the data, or BRIDGE_CANCELLED. ramanlive keeps the deadline, and cancels.
Function BridgeAcquire(requestId, seconds, accumulations, centreNm)
    Dim tries, dataId
    For tries = 1 To 100  ' an earlier result would be taken for ours
        If LabSpec.GetAcqID() = BRIDGE_NONE Then Exit For
        LabSpec.Pause 5
    Next
    LabSpec.Acq BRIDGE_SPECTRUM, seconds, accumulations, centreNm, centreNm
    dataId = LabSpec.GetAcqID()
    Do Until dataId > 0 Or dataId = BRIDGE_CANCELLED
        If BridgeCancelled(requestId) Then
            LabSpec.Acq BRIDGE_CANCEL, 0, 0, 0, 0
            dataId = BRIDGE_CANCELLED
        Else
            LabSpec.Pause 5
            dataId = LabSpec.GetAcqID()
        End If
    Loop
    BridgeAcquire = dataId
End Function

Function BridgeSpectrum(dataId)
    Dim xy, axisTypes, axisUnits, unit, x, counts, i
    LabSpec.GetValue dataId, "XYData", xy
    LabSpec.GetValue dataId, "AxisType", axisTypes
    LabSpec.GetValue dataId, "AxisUnits", axisUnits
    unit = ""
    If IsArray(axisTypes) And IsArray(axisUnits) Then
        For i = 0 To UBound(axisTypes)
            If axisTypes(i) = "Spectr" Then unit = axisUnits(i)
        Next
    End If
    ReDim x(UBound(xy, 2))
    ReDim counts(UBound(xy, 2))
    For i = 0 To UBound(xy, 2)
        x(i) = CStr(CDbl(xy(0, i)))  ' as a Single it would be cut to 7 digits
        counts(i) = CStr(CDbl(xy(1, i)))
    Next
    BridgeSpectrum = "unit=" & unit & vbLf & BridgeLaser() & vbLf & _
        "x=" & Join(x, " ") & vbLf & "counts=" & Join(counts, " ")
End Function

Function BridgeLaser()
    BridgeLaser = ""
    On Error Resume Next
    BridgeLaser = "laser_nm=" & CStr(LabSpec.ConvertUnit(0, 0))  ' a shift of zero, in nm
    Err.Clear  ' else the caller would take it for an error of its own
End Function

Function BridgeTemperature()
    BridgeTemperature = ""
    On Error Resume Next
    BridgeTemperature = "temperature_c=" & CStr(LabSpec.Acq(BRIDGE_TEMPERATURE, 0, 0, 0, 0))
    Err.Clear
End Function

' Without this LabSpec keeps every spectrum of the night in memory.
Sub BridgeForget(dataId)
    Dim unused
    On Error Resume Next
    LabSpec.Exec dataId, BRIDGE_REMOVE_DATA, unused
    Err.Clear
End Sub

' By rename, so that ramanlive never sees half a result.
Sub BridgeWrite(requestId, frame, text)
    Dim stem, stream
    stem = BridgePath(requestId & "-" & frame)
    Set stream = bridgeFiles.CreateTextFile(stem & ".partial", True, True)
    stream.Write text
    stream.Close
    bridgeFiles.MoveFile stem & ".partial", stem & ".result"
End Sub

Sub BridgeDelete(pattern)
    On Error Resume Next
    bridgeFiles.DeleteFile BridgePath(pattern), True
    Err.Clear
End Sub

Function BridgeCancelled(requestId)
    BridgeCancelled = BridgeHas(requestId & ".cancel") Or BridgeHas("stop")
End Function

Function BridgeHas(fileName)
    BridgeHas = bridgeFiles.FileExists(BridgePath(fileName))
End Function

Function BridgePath(fileName)
    BridgePath = bridgeFiles.BuildPath(bridgeFolder, fileName)
End Function
