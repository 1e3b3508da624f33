<MethodSetup Method="BDT::bdt">
  <GeneralInfo>
    <Info name="TMVA Release" value="4.2.1 [262657]" />
    <Info name="AnalysisType" value="Classification" />
  </GeneralInfo>
  <Options>
    <Option name="VarTransform" modified="Yes">N,G,D</Option>
    <Option name="BoostType" modified="No">AdaBoost</Option>
    <Option name="UseYesNoLeaf" modified="No">True</Option>
  </Options>
  <Variables NVar="3">
    <Variable VarIndex="0" Expression="a" Label="a" Title="a" Unit="" Internal="a" Type="F" Min="-3.10633683e+00" Max="3.29966140e+00" />
    <Variable VarIndex="1" Expression="b" Label="b" Title="b" Unit="" Internal="b" Type="F" Min="1.16927259e-01" Max="1.59082184e+01" />
    <Variable VarIndex="2" Expression="c" Label="c" Title="c" Unit="" Internal="c" Type="I" Min="-4.00000000e+00" Max="4.00000000e+00" />
  </Variables>
  <Spectators NSpec="1">
    <Spectator SpecIndex="0" Expression="a+b" Label="a+b" Title="a+b" Unit="" Internal="a_P_b" Type="F" Min="-2.98940945e+00" Max="1.87913475e+01" />
  </Spectators>
  <Classes NClass="2">
    <Class Name="Background" Index="0" />
    <Class Name="Signal" Index="1" />
  </Classes>
  <Transformations NTransformations="3">
    <Transform Name="Normalize" UseOffsetOrNot="UseOffset">
      <Selection>
        <Input NInputs="3">
          <Input Type="Variable" Label="a" Expression="a" />
          <Input Type="Variable" Label="b" Expression="b" />
          <Input Type="Variable" Label="c" Expression="c" />
        </Input>
        <Output NOutputs="3">
          <Output Type="Variable" Label="a" Expression="a" />
          <Output Type="Variable" Label="b" Expression="b" />
          <Output Type="Variable" Label="c" Expression="c" />
        </Output>
      </Selection>
      <Class ClassIndex="0">
        <Ranges>
          <Range Index="0" Min="-3.1063368320465088e+00" Max="2.7558076381683350e+00" />
          <Range Index="1" Min="1.1692725867033005e-01" Max="7.0104866027832031e+00" />
          <Range Index="2" Min="-4.0000000000000000e+00" Max="3.0000000000000000e+00" />
        </Ranges>
      </Class>
      <Class ClassIndex="1">
        <Ranges>
          <Range Index="0" Min="-2.4145092964172363e+00" Max="3.2996613979339600e+00" />
          <Range Index="1" Min="2.8008115291595459e-01" Max="1.5908218383789062e+01" />
          <Range Index="2" Min="-3.0000000000000000e+00" Max="4.0000000000000000e+00" />
        </Ranges>
      </Class>
      <Class ClassIndex="2">
        <Ranges>
          <Range Index="0" Min="-3.1063368320465088e+00" Max="3.2996613979339600e+00" />
          <Range Index="1" Min="1.1692725867033005e-01" Max="1.5908218383789062e+01" />
          <Range Index="2" Min="-4.0000000000000000e+00" Max="4.0000000000000000e+00" />
        </Ranges>
      </Class>
    </Transform>
    <Transform Name="Gauss" FlatOrGauss="Gauss">
      <Selection>
        <Input NInputs="3">
          <Input Type="Variable" Label="a" Expression="a" />
          <Input Type="Variable" Label="b" Expression="b" />
          <Input Type="Variable" Label="c" Expression="c" />
        </Input>
        <Output NOutputs="3">
          <Output Type="Variable" Label="a" Expression="a" />
          <Output Type="Variable" Label="b" Expression="b" />
          <Output Type="Variable" Label="c" Expression="c" />
        </Output>
      </Selection>
      <Variable VarIndex="0">
        <CumulativePDF_cls0>
          <PDF Name="GaussTransform var0 cls0" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var0_cls0_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="8.3020484447479248e-01" HasEquidistantBins="0">1.80487812e-01 3.75609756e-01 5.70731699e-01 7.65853643e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -3.43224108e-01 -1.65297568e-01 -6.57773018e-03 1.52880192e-01 8.30204844e-01</HistogramBinning>
          </PDF>
        </CumulativePDF_cls0>
        <CumulativePDF_cls1>
          <PDF Name="GaussTransform var0 cls1" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var0_cls1_original" NBins="5" XMin="-7.8410637378692627e-01" XMax="1.0000000000000000e+00" HasEquidistantBins="0">1.80487812e-01 3.75609756e-01 5.70731699e-01 7.65853643e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-7.84106374e-01 -1.71821356e-01 2.82384157e-02 2.03058720e-01 3.85098934e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls1>
        <CumulativePDF_cls2>
          <PDF Name="GaussTransform var0 cls2" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var0_cls2_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="1.0000000000000000e+00" HasEquidistantBins="0">1.90123454e-01 3.87654334e-01 5.85185170e-01 7.82716036e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -2.49889970e-01 -6.76181316e-02 1.01259708e-01 3.07171702e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls2>
      </Variable>
      <Variable VarIndex="1">
        <CumulativePDF_cls0>
          <PDF Name="GaussTransform var1 cls0" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var1_cls0_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="-1.2691628932952881e-01" HasEquidistantBins="0">1.80487812e-01 3.75609756e-01 5.70731699e-01 7.65853643e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -9.53239560e-01 -9.16866362e-01 -8.86361361e-01 -8.30186307e-01 -1.26916289e-01</HistogramBinning>
          </PDF>
        </CumulativePDF_cls0>
        <CumulativePDF_cls1>
          <PDF Name="GaussTransform var1 cls1" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var1_cls1_original" NBins="5" XMin="-9.7943621873855591e-01" XMax="1.0000000000000000e+00" HasEquidistantBins="0">1.80487812e-01 3.75609756e-01 5.70731699e-01 7.65853643e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-9.79436219e-01 -9.05035436e-01 -8.40389252e-01 -7.46191382e-01 -5.97609758e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls1>
        <CumulativePDF_cls2>
          <PDF Name="GaussTransform var1 cls2" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var1_cls2_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="1.0000000000000000e+00" HasEquidistantBins="0">1.90123454e-01 3.87654334e-01 5.85185170e-01 7.82716036e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -9.30184841e-01 -8.86361361e-01 -8.22173476e-01 -6.99601591e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls2>
      </Variable>
      <Variable VarIndex="2">
        <CumulativePDF_cls0>
          <PDF Name="GaussTransform var2 cls0" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var2_cls0_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="7.5000000000000000e-01" HasEquidistantBins="0">0.00000000e+00 4.72742170e-02 3.73821557e-01 8.79081845e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -1.00000000e+00 -5.00000000e-01 0.00000000e+00 5.00000000e-01 7.50000000e-01</HistogramBinning>
          </PDF>
        </CumulativePDF_cls0>
        <CumulativePDF_cls1>
          <PDF Name="GaussTransform var2 cls1" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var2_cls1_original" NBins="5" XMin="-7.5010001659393311e-01" XMax="1.0000000000000000e+00" HasEquidistantBins="0">0.00000000e+00 9.66896042e-02 5.21949053e-01 9.27201867e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-7.50100017e-01 -7.50000000e-01 -2.50000000e-01 2.50000000e-01 7.50000000e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls1>
        <CumulativePDF_cls2>
          <PDF Name="GaussTransform var2 cls2" MinNSmooth="0" MaxNSmooth="0" InterpolMethod="1" KDE_type="0" KDE_iter="1" KDE_border="1" KDE_finefactor="0.0000000000000000e+00">
            <Histogram Name="Cumulative_Var2_cls2_original" NBins="5" XMin="-1.0001000165939331e+00" XMax="1.0000000000000000e+00" HasEquidistantBins="0">0.00000000e+00 1.09584324e-01 5.67675531e-01 9.42975640e-01 1.00000000e+00</Histogram>
            <HistogramBinning NBins="5">-1.00010002e+00 -7.50000000e-01 -2.50000000e-01 2.50000000e-01 7.50000000e-01 1.00000000e+00</HistogramBinning>
          </PDF>
        </CumulativePDF_cls2>
      </Variable>
    </Transform>
    <Transform Name="Decorrelation">
      <Selection>
        <Input NInputs="3">
          <Input Type="Variable" Label="a" Expression="a" />
          <Input Type="Variable" Label="b" Expression="b" />
          <Input Type="Variable" Label="c" Expression="c" />
        </Input>
        <Output NOutputs="3">
          <Output Type="Variable" Label="a" Expression="a" />
          <Output Type="Variable" Label="b" Expression="b" />
          <Output Type="Variable" Label="c" Expression="c" />
        </Output>
      </Selection>
      <Matrix Rows="3" Columns="3">
        1.825347833245389e+00 -6.992933436723844e-01 -3.931993154139126e-01 -6.992933436723843e-01 1.715846287162432e+00 -1.130546963430989e-01 -3.931993154139126e-01 -1.130546963430989e-01 1.078024336070883e+00 
      </Matrix>
      <Matrix Rows="3" Columns="3">
        1.347016416248902e+00 -4.749478626053820e-01 -4.771209004956394e-01 -4.749478626053820e-01 1.317344019322562e+00 -2.094745314088031e-02 -4.771209004956394e-01 -2.094745314088031e-02 1.202675939990872e+00 
      </Matrix>
      <Matrix Rows="3" Columns="3">
        1.496090649272925e+00 -5.661400348925699e-01 -4.265117924105120e-01 -5.661400348925699e-01 1.374554156057350e+00 -5.726390824288467e-02 -4.265117924105121e-01 -5.726390824288467e-02 1.128505767186916e+00 
      </Matrix>
    </Transform>
  </Transformations>
  <MVAPdfs />
  <Weights NTrees="3" AnalysisType="0">
    <BinaryTree type="DecisionTree" boostWeight="4.5255871563801492e-01" itree="0">
      <Node pos="s" depth="0" NCoef="0" IVar="1" Cut="-1.1546791344881058e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.0000000000000000e-01" nType="0">
        <Node pos="l" depth="1" NCoef="0" IVar="1" Cut="4.7533011436462402e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="6.5217393636703491e-01" nType="0">
          <Node pos="l" depth="2" NCoef="0" IVar="-1" Cut="4.5496383309364319e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="7.7702701091766357e-01" nType="1" />
          <Node pos="r" depth="2" NCoef="0" IVar="0" Cut="-1.5849512815475464e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.0781250000000000e-01" nType="0">
            <Node pos="l" depth="3" NCoef="0" IVar="-1" Cut="0.0000000000000000e+00" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="6.3513511419296265e-01" nType="1" />
            <Node pos="r" depth="3" NCoef="0" IVar="-1" Cut="0.0000000000000000e+00" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="3.3333334326744080e-01" nType="-1" />
          </Node>
        </Node>
        <Node pos="r" depth="1" NCoef="0" IVar="0" Cut="1.0950872898101807e+00" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="3.1250000000000000e-01" nType="0">
          <Node pos="l" depth="2" NCoef="0" IVar="-1" Cut="0.0000000000000000e+00" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.6250000000000000e-01" nType="1" />
          <Node pos="r" depth="2" NCoef="0" IVar="-1" Cut="-4.0454110503196716e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="2.7083334326744080e-01" nType="-1" />
        </Node>
      </Node>
    </BinaryTree>
    <BinaryTree type="DecisionTree" boostWeight="2.7864516778178750e-01" itree="1">
      <Node pos="s" depth="0" NCoef="0" IVar="1" Cut="-5.0281274318695068e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="4.9803462624549866e-01" nType="0">
        <Node pos="l" depth="1" NCoef="0" IVar="1" Cut="4.4582360982894897e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.7348299026489258e-01" nType="0">
          <Node pos="l" depth="2" NCoef="0" IVar="-1" Cut="4.5496383309364319e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="6.7948490381240845e-01" nType="1" />
          <Node pos="r" depth="2" NCoef="0" IVar="0" Cut="1.8366175889968872e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="4.9915909767150879e-01" nType="0">
            <Node pos="l" depth="3" NCoef="0" IVar="-1" Cut="0.0000000000000000e+00" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.7211518287658691e-01" nType="1" />
            <Node pos="r" depth="3" NCoef="0" IVar="-1" Cut="0.0000000000000000e+00" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="4.4059574604034424e-01" nType="-1" />
          </Node>
        </Node>
        <Node pos="r" depth="1" NCoef="0" IVar="-1" Cut="-6.6287517547607422e-02" cType="1" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="3.0324155092239380e-01" nType="-1" />
      </Node>
    </BinaryTree>
    <BinaryTree type="DecisionTree" boostWeight="4.0005965005605654e-01" itree="0">
      <Node pos="s" depth="0" NCoef="4" fC0="1.0600351610006245e-01" fC1="1.0198978013458330e-01" fC2="-4.7219150919683844e-02" fC3="-2.0359474662408178e-01" IVar="3" Cut="9.5975995063781738e-03" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="5.0000000000000000e-01" nType="0">
        <Node pos="l" depth="1" NCoef="4" fC0="-1.7318468133139437e-02" fC1="6.8984901397520629e-02" fC2="-3.2755579840444374e-02" fC3="-1.6645244120169833e-01" IVar="-1" Cut="1.0966897755861282e-01" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="7.5956284999847412e-01" nType="1" />
        <Node pos="r" depth="1" NCoef="4" fC0="1.6402483705354916e-02" fC1="3.2944902848099294e-01" fC2="-4.4732487893510406e-02" fC3="-3.2674495554986877e-01" IVar="-1" Cut="-4.6112000942230225e-02" cType="0" res="-9.9000000000000000e+01" rms="0.0000000000000000e+00" purity="3.5015773773193359e-01" nType="-1" />
      </Node>
    </BinaryTree>
  </Weights>
</MethodSetup>
